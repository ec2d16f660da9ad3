"""A simulated support agent, and the generator of its traces.

Every conversation, note, model name and contact detail here is made up by this code.
"""

from workbench.sample_data.bugs import BUGS
from workbench.sample_data.simulation import files, generate, planted, write

__all__ = ["BUGS", "files", "generate", "planted", "write"]
