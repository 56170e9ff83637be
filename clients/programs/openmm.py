"""Ten steps of molecular dynamics. The forces at their end must match those of OpenMM's reference platform."""

# mypy: disable-error-code="import-not-found"

from functools import partial
from pathlib import Path
from typing import Any

import openmm
from openmm import app, unit

from .task import Task, assert_near, run_tasks

SAMPLES = Path(app.__file__).with_name("data")
STEPS = 10


def forces(context: Any) -> Any:
    return context.getState(forces=True).getForces(asNumpy=True).value_in_unit_system(unit.md_unit_system)


def dynamics(system: Any, positions: Any) -> Task:
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.002)
    integrator.setRandomNumberSeed(1)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatform("OpenCL"))
    context.setPositions(positions)

    def run() -> Any:
        integrator.step(STEPS)
        return context.getState(positions=True)

    def check(state: Any) -> None:
        reference = openmm.Context(system, openmm.VerletIntegrator(0.002), openmm.Platform.getPlatform("Reference"))
        reference.setState(state)
        assert_near(forces(context), forces(reference), 1e-3)
        assert state.getPositions()[0] != positions[0], "nothing moved"

    return Task(run, check)


def water(method: Any) -> Task:
    box = app.PDBFile(str(SAMPLES / "tip3p.pdb"))
    system = app.ForceField("tip3p.xml").createSystem(box.topology, nonbondedMethod=method, nonbondedCutoff=0.9)
    return dynamics(system, box.positions)


def protein() -> Task:
    """In implicit solvent."""
    sample = app.PDBFile(str(SAMPLES / "test.pdb"))
    model = app.Modeller(sample.topology, sample.positions)
    model.delete(list(model.topology.chains())[1:])
    model.delete([residue for residue in model.topology.residues() if len(residue) <= 3])
    system = app.ForceField("amber99sb.xml", "amber99_obc.xml").createSystem(model.topology, constraints=app.HBonds)
    return dynamics(system, model.positions)


if __name__ == "__main__":
    run_tasks({"cutoff": partial(water, app.CutoffPeriodic), "pme": partial(water, app.PME), "implicit": protein})
