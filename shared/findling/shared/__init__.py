"""What every part of Findling shares: the data model, the stages' contracts, pictures and geometry.

All geometry is in pixels of the picture as displayed, with x to the right, y down, and the centre
of the top-left pixel at (0.5, 0.5).
"""
