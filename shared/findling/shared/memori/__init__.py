"""What MEMORI's stages share: Lecca, "Object Recognition in Color Images by the Self Configuring System
MEMORI" (2006). Calibration runs the very code that grouping and verification do, so it lives here.
"""
