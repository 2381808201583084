"""A stored policy's test episodes as a video. Matplotlib draws it, so it needs no display."""

from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
import PIL.Image
import torch
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from thesis_lib.analysis.line_styles import PALETTE
from thesis_lib.analysis.maps import draw_walls
from thesis_lib.analysis.style import title
from thesis_lib.core.types import Episodes, Pixels
from thesis_lib.envs.config import MazeConfig, PlaygroundConfig
from thesis_lib.envs.layout import parse_drawing
from thesis_lib.envs.playground import OBJECTS, Scene
from thesis_lib.experiments.limits import count_test_episodes
from thesis_lib.experiments.playback import get_final_env, play_stored_policy
from thesis_lib.experiments.results import StoredRun

MAX_EPISODES = 100
# A longer episode is sampled at this many steps.
MAX_EPISODE_FRAMES = 100
FRAMES_PER_SECOND = 10
GIF_COLOUR_COUNT = 32
INCHES, DOTS_PER_INCH = 4, 100

# Episode index and time → the artists that move with the body.
type BodyUpdate = Callable[[int, int], list[Artist]]


def _create_maze_scene(figure: Figure, run: StoredRun, config: MazeConfig) -> tuple[Any, Episodes]:
    draw_walls(ax := figure.add_subplot(), parse_drawing(config.drawing))
    return ax, play_stored_policy(run)


def _create_playground_scene(figure: Figure, run: StoredRun) -> tuple[Any, Episodes, BodyUpdate]:
    """The line is the agent's path. Squares are blocks, discs balls, and crosses distractors."""
    ax = figure.add_subplot(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
    episodes = play_stored_policy(run)
    positions = Scene.parse(torch.from_numpy(episodes.observations)).positions.numpy()
    styles = [("s" if kind == "block" else "o", colour) for colour, kind in OBJECTS]
    styles += [("x", "grey")] * (positions.shape[2] - 1 - len(styles))
    markers = [ax.plot([], [], shape, color=colour, ms=14)[0] for shape, colour in styles]

    def move_objects(index: int, time: int) -> list[Artist]:
        for marker, position in zip(markers, positions[index, time, 1:], strict=True):
            marker.set_data(*position[:, None])
        return list(markers)

    return ax, episodes._replace(achieved=positions[:, :, 0]), move_objects


def _create_goal_scene(figure: Figure, episodes: Episodes) -> Any:
    """Of an unknown environment, only the first two axes of its goals can be drawn."""
    ax = figure.add_subplot(xlabel="Goal axis 0", ylabel="Goal axis 1")
    for points in (episodes.goals, episodes.achieved.reshape(-1, episodes.goals.shape[1])):
        ax.update_datalim(_select_axes(points, 2).T)
    ax.autoscale_view()
    return ax


def _select_axes(points: Any, count: int) -> Any:
    """[n, goal] → [count, n], with zeros for the axes that a goal lacks."""
    return np.pad(points[:, :count], ((0, 0), (0, max(0, count - points.shape[1])))).T


def _create_scene(figure: Figure, run: StoredRun, count: int) -> tuple[Any, Episodes, BodyUpdate]:
    if isinstance(config := get_final_env(run.settings), MazeConfig):
        return *_create_maze_scene(figure, run, config), lambda *_: []
    if isinstance(config, PlaygroundConfig):
        return _create_playground_scene(figure, run)
    from thesis_lib.analysis import robot_scene

    tasks: list[Any] = []
    poses: list[list[Any]] = []

    def record_poses(env: Any) -> None:
        tasks[:] = [instance.unwrapped for instance in env.batches[0].envs]
        if robot_scene.is_known_robot(tasks[0]):
            poses.append(list(map(robot_scene.get_body_positions, tasks)))

    episodes = play_stored_policy(run, record_poses, test_episodes=count)
    if not poses:
        return _create_goal_scene(figure, episodes), episodes, lambda *_: []
    ax = figure.add_subplot(projection="3d", computed_zorder=False)
    robot_scene.draw_fixtures(ax, tasks[0])
    body = robot_scene.Body(ax, tasks[0])
    return ax, episodes, lambda index, time: body.move_to(poses[time][index])


def render_frames(run: StoredRun, episode_count: int) -> Iterator[Pixels]:
    """Yield RGB frames. The star is the goal, and the line the achieved goal's path."""
    canvas = FigureCanvasAgg(figure := Figure((INCHES, INCHES), DOTS_PER_INCH))
    ax, episodes, move_body = _create_scene(figure, run, episode_count)
    ax.set_title(f"{title(run.env)}\n{title(run.method)}", wrap=True)
    ax.set_autoscale_on(False)
    canvas.draw()
    # Only what moves is drawn again for each frame.
    background, axis_count = canvas.copy_from_bbox(figure.bbox), 3 if ax.name == "3d" else 2
    (star,) = ax.plot(*np.zeros((axis_count, 1)), "*", color="crimson", ms=12)
    # A symbolic goal has no position.
    star.set_visible(not run.settings.goal_space)
    (path,) = ax.plot(*np.zeros((axis_count, 1)), "o-", color=PALETTE[0], markevery=[-1], ms=3)
    total = len(episodes.goals)
    for index in np.unique(np.linspace(total - 1, 0, episode_count).round().astype(int)):
        length = episodes.lengths[index]
        for time in np.linspace(0, length, min(length + 1, MAX_EPISODE_FRAMES)).round().astype(int):
            canvas.restore_region(background)
            points = episodes.goals[index, None], episodes.achieved[index, : time + 1]
            for line, values in zip((star, path), points, strict=True):
                set_data = line.set_data_3d if axis_count == 3 else line.set_data
                set_data(*_select_axes(values, axis_count))
            for artist in (*move_body(index, time), path, star):
                ax.draw_artist(artist)
            yield np.array(canvas.buffer_rgba())[..., :3]


def encode_gif(frames: Iterator[Pixels]) -> bytes:
    """All frames take the first one's palette, so the file stores only the pixels that change."""
    images = map(PIL.Image.fromarray, frames)
    first = next(images).quantize(GIF_COLOUR_COUNT, PIL.Image.Quantize.MAXCOVERAGE)
    others = (image.quantize(palette=first, dither=PIL.Image.Dither.NONE) for image in images)
    options = {"save_all": True, "duration": 1000 // FRAMES_PER_SECOND, "loop": 0}
    first.save(buffer := BytesIO(), "GIF", append_images=others, **options)
    return buffer.getvalue()


def _write_gif(frames: Iterator[Pixels], path: Path) -> None:
    path.write_bytes(encode_gif(frames))


def _write_mp4(frames: Iterator[Pixels], path: Path) -> None:
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("h264", FRAMES_PER_SECOND)
        stream.codec_context.width = stream.codec_context.height = INCHES * DOTS_PER_INCH
        for frame in frames:
            image = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame, np.uint8), "rgb24")
            container.mux(stream.encode(image))
        container.mux(stream.encode())


def record_video(run: StoredRun, path: Path, episode_count: int) -> None:
    if (write := {".gif": _write_gif, ".mp4": _write_mp4}.get(path.suffix.lower())) is None:
        raise ValueError(f"path must end in .gif or .mp4, not {path.name}")
    limit = min(MAX_EPISODES, count_test_episodes(get_final_env(run.settings)))
    if not isinstance(episode_count, int) or not 1 <= episode_count <= limit:
        raise ValueError(f"episodes must be from 1 to {limit}, not {episode_count!r}")
    frames = render_frames(run, episode_count)
    # The episodes are played first, so that an error leaves an existing file as it is.
    first_frame = next(frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    write(chain([first_frame], frames), path)
