import numpy as np
import pytest
from PIL import Image

from findling.client import InputError, NotFoundError
from findling.library.tracking.video import Video
from tests import files
from tests.tracking.films import TEA, shot, write_video

FRAME = shot((TEA, (60, 50)))


def read(source):
    with Video(source) as video:
        return list(video), video.damage


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, -90])
def test_frames_come_as_displayed(tmp_path, turn, flip):
    (still, _), _ = read(write_video(tmp_path / "v.mp4", [FRAME] * 2, turn=turn, flip=flip))
    displayed = np.rot90(FRAME, turn // 90)[:, :: -1 if flip else 1]
    assert np.abs(still.pixels.astype(int) - displayed).mean() < 4


def test_wide_pixels_are_made_square(tmp_path):
    (still, _), _ = read(write_video(tmp_path / "v.mp4", [FRAME] * 2, aspect=2))
    assert still.pixels.shape == (200, 640, 3)


def test_times_are_the_files_own_from_the_first_frame(tmp_path):
    stills, damage = read(write_video(tmp_path / "v.mkv", [FRAME] * 4, [500, 540, 700, 3000]))
    assert [still.time for still in stills] == pytest.approx([0, 0.04, 0.2, 2.5])
    assert damage is None


def test_time_goes_on_where_recordings_were_joined(tmp_path):
    part = write_video(tmp_path / "part.ts", [FRAME] * 3).read_bytes()
    (tmp_path / "joined:2.ts").write_bytes(part + part)
    times = [still.time for still in read(tmp_path / "joined:2.ts")[0]]
    assert len(times) == 6
    assert (np.diff(times) > 0).all()


def test_a_video_that_is_cut_off_gives_what_it_has_and_says_so(tmp_path):
    frames = [np.roll(FRAME, 7 * n, axis=1) for n in range(50)]
    whole = write_video(tmp_path / "v.mp4", frames, options={"movflags": "faststart"}).read_bytes()
    (tmp_path / "v.mp4").write_bytes(whole[: len(whole) // 2])
    stills, damage = read(tmp_path / "v.mp4")
    assert 10 < len(stills) < 40
    assert "cut off" in damage


def test_what_is_no_video_is_refused(tmp_path):
    with pytest.raises(NotFoundError, match="no such file"):
        read(tmp_path / "absent.mp4")
    for contents in (b"", b"not a video"):
        (tmp_path / "v.mp4").write_bytes(contents)
        with pytest.raises(InputError, match="not a video"):
            read(tmp_path / "v.mp4")


def test_what_ffmpeg_would_play_but_is_no_video_is_refused(tmp_path):
    jpeg = files.encoded(Image.fromarray(FRAME), "jpg")
    for name, contents, message in [
        ("scan.pdf", files.paged([FRAME] * 3, "pdf"), "no video"),
        ("notes.txt", b"Some notes.\n" * 200, "no video"),
        ("photo.jpg", jpeg, "a picture, not a video"),
        ("scan.tif", files.paged([FRAME] * 3, "tif"), "a picture, not a video"),
    ]:
        (tmp_path / name).write_bytes(contents)
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)
    for contents in (jpeg * 3, (b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n") * 3):
        (tmp_path / "camera").write_bytes(contents)
        assert len(read(tmp_path / "camera")[0]) == 3
