"""Following objects from frame to frame, between the times at which the stages find or verify them."""
