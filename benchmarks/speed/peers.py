"""The peers, each installed in an environment of its own on first use."""

import subprocess
import venv
from pathlib import Path

from measure import WORK

# promptfoo is held at a release that runs on Node.js 20.
EVALKEEP, BERTOPIC, PROMPTFOO = "evalkeep==0.1.1", "bertopic", "promptfoo@0.121.20"

# The same model as ours, in its usual form, and then the 2D map that BERTopic's own plot draws.
BERTOPIC_SCRIPT = """
import json, sys
from bertopic import BERTopic
from sentence_transformers import SentenceTransformer
from umap import UMAP
notes = [json.loads(line)["outcome"]["feedback"]["comment"] for line in open(sys.argv[1])]
vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(notes)
BERTopic().fit(notes, vectors)
UMAP(n_neighbors=10, min_dist=0.0, metric="cosine").fit_transform(vectors)
"""


def installed(requirement: str, program: str) -> Path:
    folder = WORK / "peers" / requirement.partition("=")[0]
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True, symlinks=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", requirement], check=True)
        (folder / "installed").touch()
    return folder / "bin" / program


def evalkeep() -> Path:
    return installed(EVALKEEP, "evalkeep")


def bertopic() -> Path:
    return installed(BERTOPIC, "python")


def promptfoo() -> Path:
    folder = WORK / "peers" / "promptfoo"
    program = folder / "node_modules" / ".bin" / "promptfoo"
    if not program.exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, PROMPTFOO], check=True)
    return program
