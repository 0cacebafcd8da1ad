"""The pytest plugin that gives tests a lab."""

import pytest

pytest.register_assert_rewrite("harness.job", "harness.lab", "harness.rank")

from harness import network  # noqa: E402
from harness.lab import Lab  # noqa: E402

PLANES = ["shm", "sockets", "rdma"]
RINGS = {"ring": True, "no_ring": False}
MODES = ["AllToAll", "RoundRobin", "OnDemand"]
SKIPPED = 77  # to CTest


def pytest_addoption(parser):
    parser.addoption("--build", required=True, help="the build folder, such as build/release")


def pytest_sessionfinish(session, exitstatus):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if exitstatus == 0 and reporter.stats.get("skipped"):
        session.exitstatus = SKIPPED


@pytest.fixture(scope="session")
def isolated():
    """On a network of its own, no other program can take over a killed writer's port."""
    return network.isolate()


@pytest.fixture
def lab(request, isolated):
    with Lab(request.config.getoption("build")) as lab:
        yield lab
        lab.show_logs()  # pytest prints them if the test has failed.


@pytest.fixture
def host(lab, isolated):
    """Makes hosts. Their interfaces lead nowhere else, so Sluice may use them all."""
    if not isolated:
        pytest.skip("making network namespaces needs root")
    lab.options["NetworkInterface"] = None
    return lambda name: network.Host(lab, name)


def use_plane(lab, name):
    if not (lab.build / f"lib/sluice/libsluice_plane_{name}.so").exists():
        pytest.skip(f"this build has no {name} plane")
    lab.options["DataTransport"] = name
    return name


@pytest.fixture(params=PLANES)
def plane(request, lab):
    """Runs the test on each plane. Sockets stand for two hosts, so they go without the ring."""
    lab.options["ControlRing"] = request.param != "sockets"
    return use_plane(lab, request.param)


@pytest.fixture(params=RINGS)
def ring(request, lab):
    """Runs the test with and without the control ring. List it after `plane`."""
    lab.options["ControlRing"] = RINGS[request.param]


@pytest.fixture
def all_planes(lab):
    """Leaves DataTransport at its default."""
    for name in PLANES:
        use_plane(lab, name)
    lab.options["DataTransport"] = None


@pytest.fixture(params=MODES)
def mode(request, lab):
    """Runs the test in each distribution mode."""
    lab.options["StepDistributionMode"] = request.param
    return request.param


@pytest.fixture(params=MODES[1:])
def shared_mode(request, lab):
    """Runs the test in each mode that gives a step to one reader only."""
    lab.options["StepDistributionMode"] = request.param
    return request.param
