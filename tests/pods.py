"""Runs a rendered pod's container without an engine: its arguments, variables, volumes and user, on a read-only root.

The image is the Dockerfile's ENV and ENTRYPOINT over this checkout's Python and models. It shares the caller's network.
"""

import base64
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")


def instruction(name):
    """The last of its kind, which is the image's."""
    return re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[-1]


def contents(objects, kind, name):
    data = objects[kind, name]["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()} if kind == "Secret" else data


class Pod:
    def __init__(self, objects, spec, folder, models):
        self._spec, self._folder = spec, folder
        (self.container,) = spec["containers"]
        self.env = dict(pair.split("=") for pair in instruction("ENV").replace("$PATH", "/usr/bin:/bin").split())
        for source in self.container.get("envFrom", []):
            self.env |= contents(objects, "Secret", source["secretRef"]["name"])
        for each in self.container["env"]:
            secret = each.get("valueFrom", {}).get("secretKeyRef")
            value = contents(objects, "Secret", secret["name"])[secret["key"]] if secret else each["value"]
            self.env[each["name"]] = value
        self.project(objects)

        user = spec["securityContext"]["runAsUser"]
        self._enter = [shutil.which("bwrap"), "--unshare-user", "--uid", user, "--unshare-pid", "--as-pid-1"]
        for mount in self.container["volumeMounts"]:
            kind = "--ro-bind" if mount.get("readOnly") else "--bind"
            self._enter += [kind, folder / mount["name"], mount["mountPath"]]
        for path in sorted({"/usr", "/bin", "/lib", "/lib64", sys.prefix, sys.base_prefix, *filter(None, sys.path)}):
            self._enter += ["--ro-bind-try", path, path]
        self._enter += ["--ro-bind", Path(sys.executable).parent, self.env["PATH"].partition(":")[0]]
        self._enter += ["--ro-bind", models, self.env["DLOS_MODELS__CACHE"], "--proc", "/proc", "--dev", "/dev"]
        self._enter += ["--remount-ro", "/"] * self.container["securityContext"]["readOnlyRootFilesystem"]
        self._enter += ["--chdir", instruction("WORKDIR")]

    def project(self, objects):
        """As the kubelet does: each file is a link through `..data`, which is swapped in one step."""
        for volume in self._spec["volumes"]:
            folder = self._folder / volume["name"]
            folder.mkdir(parents=True, exist_ok=True)
            if "emptyDir" in volume:
                continue
            secret = volume.get("secret")
            source = ("Secret", secret["secretName"]) if secret else ("ConfigMap", volume["configMap"]["name"])
            fresh = Path(tempfile.mkdtemp(prefix="..", dir=folder))
            for name, text in contents(objects, *source).items():
                (fresh / name).write_text(text)
            (folder / "..next").symlink_to(fresh.name)
            (folder / "..next").replace(folder / "..data")
            for file in fresh.iterdir():
                if not (folder / file.name).is_symlink():
                    (folder / file.name).symlink_to(f"..data/{file.name}")

    def start(self):
        command = [*self._enter, *json.loads(instruction("ENTRYPOINT")), *self.container["args"]]
        with (self._folder / "log").open("wb") as log:
            self.process = subprocess.Popen(list(map(str, command)), env=self.env, stdout=log, stderr=log)

    def execute(self, *command):
        command = list(map(str, [*self._enter, *command]))
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)

    def terminate(self):
        psutil.Process(self.process.pid).children()[0].terminate()

    @property
    def log(self):
        return (self._folder / "log").read_text()
