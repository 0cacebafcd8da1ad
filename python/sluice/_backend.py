"""xarray.open_dataset(FOLDER, engine="sluice")."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Sequence
from typing import Any

from xarray.backends import BackendEntrypoint

from ._dataset import to_dataset
from ._errors import RecordingError
from ._reader import Reader, ReaderStep
from ._recording import RecordedHold, Recording, is_recording
from ._survey import Survey


class _Steps:
    def __init__(self, recording: Recording, numbers: Sequence[int]) -> None:
        self._recording = recording
        # Dask may pickle this with every task, and most recordings have every step.
        every = range(numbers[0], numbers[-1] + 1) if numbers else range(0)
        self._numbers = every if len(every) == len(numbers) else numbers

    def __call__(self, position: int) -> ReaderStep:
        return ReaderStep(RecordedHold(self._recording, self._numbers[position]))


class Backend(BackendEntrypoint):  # type: ignore[misc]
    description = "Opens a recording of a Sluice stream"

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        return isinstance(filename_or_obj, str | os.PathLike) and is_recording(filename_or_obj)

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Collection[str] | None = None,
        mask_and_scale: bool = True,
        decode_times: Any = True,
        decode_timedelta: Any = False,
        decode_coords: Any = True,
        concat_characters: bool = False,
        use_cftime: bool | None = None,
    ) -> Any:
        folder = os.path.expanduser(filename_or_obj)
        if not is_recording(folder):
            raise RecordingError(
                f"{folder!r} is no recording: `sluice record` makes one, and step.to_xarray() "
                "takes a step of a live stream"
            )
        survey = Survey(drop_variables or ())
        with Reader(folder) as reader:
            if (recording := reader._recording) is None:
                raise RecordingError(f"{folder!r} is also the name of a live stream")
            for number in reader.recorded_steps or ():
                survey.add(reader.seek(number))
            try:
                reader.next_step()
            except RecordingError as error:
                warnings.warn(f"the dataset may lack later steps: {error}", stacklevel=3)
            survey.finish(reader.attrs)
        decoders: Any = {
            "mask_and_scale": mask_and_scale,
            "decode_times": decode_times,
            "decode_timedelta": decode_timedelta,
            "decode_coords": decode_coords,
            "concat_characters": concat_characters,
            "use_cftime": use_cftime,
        }
        dataset = to_dataset(survey, _Steps(recording, survey.numbers), decoders)
        dataset.set_close(recording.close)
        return dataset
