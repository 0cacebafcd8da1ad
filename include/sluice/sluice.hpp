// All of Sluice's public API, except what needs MPI (sluice/mpi.hpp).
#pragma once

#include <sluice/ensemble.hpp>
#include <sluice/error.hpp>
#include <sluice/gpu.hpp>
#include <sluice/installation.hpp>
#include <sluice/interrupt.hpp>
#include <sluice/log.hpp>
#include <sluice/observer.hpp>
#include <sluice/reader.hpp>
#include <sluice/recording.hpp>
#include <sluice/writer.hpp>
