"""A simulated market with planted effects, for the demo and for tests."""

from factorglass.simulation.effects import Effect
from factorglass.simulation.marking import is_simulated
from factorglass.simulation.simulate import Simulation, simulate_exposures, simulate_market

__all__ = ["Effect", "Simulation", "is_simulated", "simulate_exposures", "simulate_market"]
