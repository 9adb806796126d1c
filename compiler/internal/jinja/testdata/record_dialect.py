"""Rewrites the "want" of every case in dialect.json with what ansible-core renders.

Usage: python3 record_dialect.py dialect.json
"""
import json
import sys
import tempfile
from pathlib import Path

from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

path = Path(sys.argv[1])
corpus = json.loads(path.read_text())
with tempfile.TemporaryDirectory() as folder:
    for name, text in corpus["files"].items():
        Path(folder, name).write_text(text)
    loader = DataLoader()
    loader.set_basedir(folder)
    loader.set_vault_secrets([])
    for case in corpus["cases"]:
        templar = Templar(loader, variables=dict(loader.load(corpus["vars"]), ansible_search_path=[folder]))
        try:
            case["want"] = templar.do_template(case["template"], escape_backslashes=False)
        except Exception:
            case["want"] = None
path.write_text(json.dumps(corpus, indent=1) + "\n")
