"""OpenCV's CSRT on a video, from a JSON list of first boxes. It runs in an environment of its own.

Prints each object's boxes, and the seconds that tracking took, without decoding.
"""

import json
import sys
import time

import cv2

video, firsts = cv2.VideoCapture(sys.argv[1]), json.loads(sys.argv[2])
trackers = [cv2.TrackerCSRT.create() for _ in firsts]
boxes, seconds = [[] for _ in firsts], 0.0
while (frame := video.read()[1]) is not None:
    started = time.perf_counter()
    for tracker, first, own in zip(trackers, firsts, boxes, strict=True):
        if own:
            found, box = tracker.update(frame)
        else:
            tracker.init(frame, [round(value) for value in first])
            found, box = True, first
        own.append(list(box) if found else None)
    seconds += time.perf_counter() - started
print(json.dumps({"boxes": boxes, "seconds": seconds}))
