from findling.shared.coco import Instance, composed, locate, read_truth

__all__ = ["Instance", "composed", "locate", "read_truth"]
