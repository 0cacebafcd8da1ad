"""Steps and recordings as xarray's datasets, and in Dask."""

import itertools
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import sluice

SAMPLE = Path(__file__).parents[1] / "samples/format-1"
FIELD = np.arange(24.0).reshape(6, 4)
LABELS = {
    "title": "a plate",
    "T/dimensions": ["y", "x"],
    "T/units": "K",
    "y": [0, 10, 20, 30, 40, 50],
    "y/units": "m",
    "time/units": "seconds",
}


def put_plate(step):
    for rows in (slice(0, 2), slice(2, 4), slice(4, 6)):
        step.put("T", FIELD[rows] + step.number, FIELD.shape, (rows.start, 0))
    step["x"] = np.arange(4) / 2
    step["time"] = 1e-15 * step.number


@pytest.fixture
def record(shell, tmp_path):
    """Records steps that each of `puts` fills, and gives the folder."""

    def run(*puts, attrs=None, **options):
        recorder = shell.start(
            shell.build / "bin/sluice", "record", tmp_path / "s", tmp_path / "tape"
        )
        with sluice.Writer(tmp_path / "s", **options) as writer:
            writer.attrs.update(attrs or {})
            for put in puts:
                with writer.step() as step:
                    for name, value in (put(step) or {}).items():
                        writer.attrs.pop(name) if value is None else writer.attrs.update(
                            {name: value}
                        )
            writer.attrs["verdict"] = "done"
        recorder.finish()
        return tmp_path / "tape"

    return run


def test_a_step_has_its_labels_and_fetches_only_what_is_used(connect):
    writer, reader = connect("sockets", ReadAhead=False)
    writer.attrs.update(LABELS)
    with writer.step() as step:
        put_plate(step)
        step["mesh/big"] = np.zeros((1000, 1000))
        step["step"] = 700
    data = reader.next_step().to_xarray()
    assert data.T.dims == ("y", "x") and data.T.attrs == {"units": "K"}
    assert data.attrs == {"title": "a plate"} and data.y.attrs == {"units": "m"}
    assert data.mesh_big.dims == ("mesh_big_dim_0", "mesh_big_dim_1")
    assert (data.step, data.step_value, data.time) == (0, 700, 0)
    assert data["T"].sel(y=30, x=1.0) == FIELD[3, 2]
    assert np.array_equal(data["T"][::-2, [3, 0]], FIELD[::-2, [3, 0]])
    assert "mesh_big" in data.copy(deep=True)._repr_html_()
    assert sum(route.bytes for route in reader.routes) < 1000
    assert data["T"].chunk({"y": 2}).sum().compute() == FIELD.sum()
    with pytest.raises(pickle.PicklingError, match="live stream"):
        pickle.dumps(data)


@pytest.mark.parametrize("names", ["y x", "y,x", " (y, x)", ["y", "x"]])
def test_dimensions_as_people_type_them(connect, names):
    writer, reader = connect()
    writer.attrs["T/dimensions"] = names
    with writer.step() as step:
        step["T"] = FIELD
    assert reader.next_step().to_xarray()["T"].dims == ("y", "x")


@pytest.mark.parametrize(
    ("attrs", "complaint"),
    [
        ({"T/dimensions": "y"}, "'T' needs 2 different names"),
        ({"T/dimensions": "x x"}, "'T' needs 2 different names"),
        ({"T/dimensions": "step x"}, "none of them 'step'"),
        ({"T/dimensions": [6, 4]}, "must be text"),
        ({"T/dimensions": "x y"}, "'x' has 6 elements in 'T', but 4 in 'x'"),
        ({"T/dimensions": "y x", "y": [1, 2]}, "'y' has 2 coordinates, but that dimension has 6"),
    ],
)
def test_labels_that_do_not_fit(connect, attrs, complaint):
    writer, reader = connect()
    writer.attrs.update(attrs)
    with writer.step() as step:
        put_plate(step)
    step = reader.next_step()
    with pytest.raises(sluice.ArgumentError, match=complaint):
        step.to_xarray()
    assert "x" in step.to_xarray(drop_variables="T")


def test_local_blocks_lie_end_to_end_and_gaps_are_nan(send):
    rows = np.arange(33).reshape(11, 3)

    def put(step):
        for part in np.split(rows, [4, 4, 5]):
            step.put_local("p", part)
        step.put_local("odd", np.zeros((2, 2)))
        step.put_local("odd", np.zeros((2, 3)))
        step.put("u", [1.0, 2.0], shape=4, start=1)

    with pytest.warns(UserWarning, match="leaves out 'odd'"):
        data = send(put).to_xarray()
    for key in np.s_[:], np.s_[1::3], np.s_[3:10:2], np.s_[::-4], 4, np.s_[6:6], np.s_[5:, 1]:
        assert np.array_equal(data.p[key], rows[key])
    for first, last, every in itertools.product([None, 0, 5, 9], [None, 0, 4], [-1, -2, -5]):
        key = np.s_[first:last:every, [2, 0]]
        assert np.array_equal(data.p[key], rows[key]), key
    assert data.p[[]].values.shape == (0, 3)
    points = xr.DataArray([9, 2]), xr.DataArray([0, 2])
    assert data.p[points].values.tolist() == [27, 8]
    assert np.array_equal(data.u, [np.nan, 1, 2, np.nan], equal_nan=True)


def test_a_recording_is_chunked_by_its_blocks_and_exports(record, tmp_path):
    tape = record(put_plate, put_plate, put_plate, attrs=LABELS, FirstStep=7)
    with xr.open_dataset(tape, engine="sluice", chunks={}) as data:
        assert data["T"].chunks == ((1, 1, 1), (2, 2, 2), (4,))
        data.to_netcdf(tmp_path / "out.nc")
        data.to_zarr(tmp_path / "out.zarr")
    steps = np.arange(7, 10)
    expected = xr.Dataset(
        {
            "T": (("step", "y", "x"), FIELD + steps[:, None, None], {"units": "K"}),
            "time": ("step", 1e-15 * steps, {"units": "seconds"}),
        },
        {"step": steps, "y": ("y", LABELS["y"], {"units": "m"}), "x": np.arange(4) / 2},
        {"title": "a plate", "verdict": "done"},
    )
    for path, engine in (tape, None), (tmp_path / "out.nc", None), (tmp_path / "out.zarr", "zarr"):
        with xr.open_dataset(path, engine=engine, decode_timedelta=False) as data:
            xr.testing.assert_identical(data, expected)


def test_what_changes_between_steps_is_kept(record):
    def put(step):
        n = step.number
        step["x"] = np.arange(2.0) + n
        step["id"] = np.arange(n + 1) + 2**60
        step["count"] = np.full(n + 1, 255, np.uint8)
        if n == 1:
            step["rare"] = "only here"
            step["mesh"] = np.array([3, 4])
        return {"phase": "late" if n else "early", "box": [n] * (n + 1), "same": np.nan}

    tape = record(put, put, attrs={"x/dimensions": "x", "mesh/dimensions": "mesh"})
    data = xr.open_dataset(tape, engine="sluice")
    assert data.coords["x_at_step"].values.tolist() == [[0, 1], [1, 2]]
    assert data.mesh.values.tolist() == [3, 4] and data.mesh.dtype == int
    assert np.array_equal(data["count"], [[255, np.nan], [255, 255]], equal_nan=True)
    assert np.array_equal(data.box, [[0, np.nan], [1, 1]], equal_nan=True)
    assert data.rare.values.tolist() == ["", "only here"]
    assert data.phase.values.tolist() == ["early", "late"] and set(data.attrs) == {
        "same",
        "verdict",
    }
    with pytest.raises(sluice.ArgumentError, match="mask_and_scale=False"):
        data.id.load()
    exact = xr.open_dataset(tape, engine="sluice", mask_and_scale=False).id
    assert exact.values.tolist() == [[2**60, 0], [2**60, 2**60 + 1]]


def test_an_attribute_s_whole_history_is_kept(record, tmp_path):
    history = [{"alarm": 1, "verdict": "open", "z": 1j}, {"alarm": 2}, {"alarm": None}]
    data = xr.open_dataset(record(*[lambda step: history[step.number]] * 3))
    assert np.array_equal(data.alarm, [1, 2, np.nan], equal_nan=True)
    assert data["verdict"].values.tolist() == ["open"] * 3 and data.attrs["verdict"] == "done"
    data.to_netcdf(tmp_path / "out.nc")
    data.to_zarr(tmp_path / "out.zarr")
    assert list(xr.open_zarr(tmp_path / "out.zarr").attrs["z"]) == [0, 1]


def test_packing_that_comes_late_is_not_applied_to_earlier_steps(record):
    def put(step):
        step["u"] = [4]
        return {"u/scale_factor": 0.5} if step.number else {}

    tape = record(put, put)
    with pytest.raises(sluice.ArgumentError, match="'u/scale_factor' changes"):
        xr.open_dataset(tape)
    assert xr.open_dataset(tape, drop_variables="u/scale_factor").u.values.tolist() == [[4], [4]]


def test_fill_values_take_their_variable_s_type(record):
    def put(step):
        step.put("u", np.float32([1, 1e20]), shape=3)
        step.put("id", [2**60 + 1])
        step.put("small", np.uint8([1]))
        if step.number:
            step.put("sparse", [0, 5], shape=4, start=1)

    fills = {"u/_FillValue": 1e20, "id/_FillValue": -1, "small/_FillValue": -1}
    tape = record(put, put, attrs=fills)
    with pytest.raises(sluice.ArgumentError, match="uint8 cannot hold"):
        xr.open_dataset(tape)
    data = xr.open_dataset(tape, drop_variables="small")
    assert data.u.encoding["_FillValue"].dtype == np.float32
    assert np.array_equal(data.u[0], [1, np.nan, np.nan], equal_nan=True)
    assert np.array_equal(data["sparse"][1], [np.nan, 0, 5, np.nan], equal_nan=True)
    with pytest.raises(sluice.ArgumentError, match="mask_and_scale=False"):
        data.id.load()


def test_chunks_follow_an_array_that_grows(record):
    tape = record(*[lambda step: step.put("u", np.zeros(1000**step.number))] * 2)
    assert xr.open_dataset(tape, chunks={}).u.chunks == ((1, 1), (1000,))


def test_a_forked_child_reads_a_recording_s_current_step(python):
    program = python(f"""
        import os
        field = sluice.Reader("{SAMPLE}").seek(6)["field"]
        if os.fork() == 0:
            print(field[0, 1])
            os._exit(0)
        os.wait()
    """)
    assert program.finish() == "7.0\n"


def test_a_variable_that_changes_its_type_can_be_dropped(record):
    tape = record(lambda step: step.put("u", [1]), lambda step: step.put("u", [1.5]))
    with pytest.raises(sluice.ElementTypeError, match="'u' changes from 1-D int64 to 1-D float64"):
        xr.open_dataset(tape, engine="sluice")
    assert xr.open_dataset(tape, engine="sluice", drop_variables="u").sizes == {"step": 2}


def test_what_is_no_whole_recording_says_so(tmp_path):
    with pytest.raises(sluice.RecordingError, match="is no recording"):
        xr.open_dataset(tmp_path / "absent", engine="sluice")
    index = shutil.copytree(SAMPLE, tmp_path / "cut") / "index"
    index.write_bytes(index.read_bytes()[:-48])
    with pytest.warns(UserWarning, match="may lack later steps"):
        assert xr.open_dataset(index.parent).step.values.tolist() == [5, 6, 7]


def test_a_recording_s_variables_outlive_their_step_and_can_be_pickled(record):
    tape = record(put_plate, put_plate)
    with sluice.Reader(tape) as reader:
        fields = [step["T"] for step in reader]
    assert np.array_equal(fields[0], FIELD)
    assert np.array_equal(pickle.loads(pickle.dumps(fields[1].blocks[2])).view(), FIELD[4:] + 1)


def test_a_pickle_never_reads_another_run(record):
    tape = record(put_plate)
    with sluice.Reader(tape) as reader:
        saved = pickle.dumps(next(reader)["T"])
    shutil.rmtree(tape)
    with pytest.raises(sluice.RecordingError, match="is gone"):
        pickle.loads(saved)[:]
    record(put_plate)
    with pytest.raises(sluice.RecordingError, match="another run"):
        pickle.loads(saved)[:]


def test_dask_s_process_and_distributed_schedulers(record, python):
    tape = record(put_plate, put_plate)
    program = python(f"""
        import dask.array, distributed, xarray
        total = xarray.open_dataset("{tape}", engine="sluice", chunks={{}})["T"].sum()
        with sluice.Reader("{tape}") as reader:
            last = dask.array.from_array(reader.seek(1)["T"], chunks=3).sum()
        print(*map(float, dask.compute(total, last, scheduler="processes", num_workers=1)))
        with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None):
            print(*map(float, dask.compute(total, last)))
    """)
    assert program.finish() == "576.0 300.0\n" * 2


def test_a_notebook_shows_text_as_text(connect):
    writer, reader = connect()
    writer.attrs["<u>/units"] = "<script>"
    with writer.step() as step:
        for start in range(60):
            step.put("<u>", [start], shape=60, start=start)
        step["note"] = "a & b"
    step = reader.next_step()
    variable = step["<u>"]
    for page in step._repr_html_(), variable._repr_html_():
        assert "&lt;u&gt;" in page and "&lt;script&gt;" in page and "(60,)" in page
        assert "<u>" not in page and "<script>" not in page
    assert "a &amp; b" in step._repr_html_() and "and 10 more" in variable._repr_html_()
    step.end()
    assert "has ended" in step._repr_html_() and "has ended" in variable._repr_html_()


def test_a_gap_in_integers_is_an_error_whose_advice_fits(record):
    tape = record(lambda step: step.put("n", [1, 2], shape=4))
    with pytest.raises(sluice.Error, match="n/_FillValue, or name it in drop_variables"):
        xr.open_dataset(tape).n.load()
