"""The parts of the Planner: triggers, matrices, jobs, steps, obstacles and shown names."""
