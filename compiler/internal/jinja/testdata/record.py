"""Rewrites the "want" of every case in the given corpus files with what Jinja2 renders.

Usage: python3 record.py roles.json language.json ansible.json ansible-utils.json lookups.json
A corpus with "ansible": true also needs ansible-core, the collection ansible.utils, netaddr and passlib.
"""
import copy
import importlib
import json
import sys

import jinja2


def add_ansible(env):
    for module in ("core", "mathstuff"):
        filters = importlib.import_module("ansible.plugins.filter." + module).FilterModule().filters()
        filters.pop("groupby", None)  # Ansible's only changes how a group prints
        env.filters.update(filters)
        env.tests.update(importlib.import_module("ansible.plugins.test." + module).TestModule().tests())
    env.tests["is_abs"] = importlib.import_module("ansible.plugins.test.files").TestModule().tests()["is_abs"]
    for module in ("urls", "urlsplit"):
        env.filters.update(importlib.import_module("ansible.plugins.filter." + module).FilterModule().filters())
    for name in ("ipaddr", "ipv4", "ipv6", "ipwrap", "ipsubnet", "ipmath", "nthhost", "network_in_network"):
        module = importlib.import_module("ansible_collections.ansible.utils.plugins.filter." + name)
        for prefix in ("", "ansible.utils.", "ansible.netcommon."):
            env.filters[prefix + name] = module.FilterModule().filters()[name]


def look_up(case):
    from ansible.parsing.dataloader import DataLoader
    from ansible.template import Templar

    try:
        return Templar(DataLoader())._lookup(case["lookup"], *copy.deepcopy(case["terms"]), wantlist=True)
    except Exception:
        return None


def render(corpus, case):
    if "lookup" in case:
        return look_up(case)
    env = jinja2.Environment(
        loader=jinja2.DictLoader(corpus.get("files", {})),
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    if corpus.get("ansible"):
        add_ansible(env)
    try:
        return env.from_string(case["template"]).render(copy.deepcopy(corpus["variables"]))
    except Exception:
        return None


def dump(value):
    return json.dumps(value, ensure_ascii=False)


for path in sys.argv[1:]:
    with open(path, encoding="utf-8") as file:
        corpus = json.load(file)
    # The engine sees the keys of variables in sorted order.
    corpus["variables"] = json.loads(json.dumps(corpus["variables"], sort_keys=True))
    cases = [dump({**case, "want": render(corpus, case)}) for case in corpus.pop("cases")]
    head = "".join(f" {dump(key)}: {dump(value)},\n" for key, value in corpus.items())
    with open(path, "w", encoding="utf-8") as file:
        file.write("{\n" + head + ' "cases": [\n  ' + ",\n  ".join(cases) + "\n ]\n}\n")
