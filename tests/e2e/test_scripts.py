"""The set-up scripts, on a project of a few lines and with package managers that only take notes."""

import os
import shutil
import subprocess

import pytest
from conftest import SOURCE
from stand_ins import write_script

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(small NONE)
file(APPEND "$ENV{NOTES}" "configure choice=${CHOICE}\\n")
add_custom_command(OUTPUT bin/gpuworth DEPENDS program
  COMMAND sh -n "${PROJECT_SOURCE_DIR}/program"
  COMMAND echo build >> "$ENV{NOTES}"
  COMMAND install -D "${PROJECT_SOURCE_DIR}/program" bin/gpuworth)
add_custom_target(everything ALL DEPENDS bin/gpuworth)
"""

TOOLS = {
    "getconf": 'echo "glibc ${GLIBC:-2.36}"',
    "dpkg-query": 'for name; do case " $ABSENT " in *" $name "*) ;; *) echo "installed $name" ;; esac; done',
    "apt-get": 'echo "apt-get $*" >>"$NOTES"; echo chatter; exit "${APT_STATUS:-0}"',
    "sudo": 'echo sudo >>"$NOTES"; exec "$@"',
    "micromamba": 'echo "micromamba $*" >>"$NOTES"; echo chatter; mkdir -p "$5/conda-meta"',
    "nvidia-smi": 'test -n "$HAS_CARD"',
    "python3": "",
}


class Checkout:
    def __init__(self, folder):
        self.root = folder / "a checkout"
        self.folder = folder
        shutil.copytree(SOURCE / "scripts", self.root / "scripts")
        for name in ["CMakePresets.json", "environment.yml"]:
            shutil.copy(SOURCE / name, self.root)
        (self.root / "CMakeLists.txt").write_text(PROJECT)
        write_script(self.root / "program", 'pwd; printf "<%s>" "$@" "$CXX"; exit "${STATUS:-0}"')
        for name, body in TOOLS.items():
            write_script(folder / "tools" / name, body)

    def __call__(self, *arguments, script="run.sh", status=0, **variables):
        """The result also has `notes`: what the tools were asked to do in this run."""
        notes = self.folder / "notes"
        notes.write_text("")
        env = {"PATH": f"{self.folder / 'tools'}:{os.environ['PATH']}", "NOTES": notes, **variables}
        command = [self.root / "scripts" / script, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        done.notes = [line for line in notes.read_text().splitlines() if line != "sudo"]
        done.used_sudo = "sudo" in notes.read_text().splitlines()
        return done


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_run_builds_once_and_hands_over(checkout):
    first = checkout("report", "two words", "")
    assert first.stdout == f"{checkout.folder}\n<report><two words><><>"
    assert first.notes == ["configure choice=", "build"]
    second = checkout(status=7, STATUS="7")
    assert (second.notes, second.stderr) == ([], "")


def test_a_failed_build_does_not_run_the_old_executable(checkout):
    checkout()
    (checkout.root / "program").write_text("if")
    done = checkout(status=1)
    assert done.stdout == "" and "the build failed" in done.stderr


def test_only_what_a_user_lacks_is_installed_and_that_is_said_first(checkout):
    done = checkout(ABSENT="libfmt-dev libgtest-dev pocl-opencl-icd clang-tidy dataset-fashion-mnist")
    assert done.notes[0].endswith(" update") and done.notes[1].endswith("--no-remove libfmt-dev")
    assert done.stderr.index("apt-get: libfmt-dev") < done.stderr.index("chatter")
    assert "chatter" not in done.stdout
    assert done.used_sudo == (os.geteuid() != 0)


def test_a_failed_installation_gives_the_command(checkout):
    done = checkout(status=1, ABSENT="cmake", APT_STATUS="100")
    assert "apt-get install --no-install-recommends cmake" in done.stderr


def test_the_data_set_is_installed_only_for_training_without_data(checkout):
    for arguments in [["train", "mlp"], ["train", "--data", "x"], ["train", "--data=x"], ["train", "--help"]]:
        notes = checkout(*arguments, ABSENT="dataset-fashion-mnist").notes
        assert any("dataset-fashion-mnist" in line for line in notes) == (arguments == ["train", "mlp"])


def test_other_systems_use_conda_and_keep_it_from_the_program(checkout):
    done = checkout(GLIBC="2.31")
    assert done.notes[0].startswith("micromamba create") and " eigen>=3.4 " in done.notes[0]
    assert "gtest" not in done.notes[0] and "nodefaults" not in done.notes[0]
    assert done.stdout == f"{checkout.folder}\n<>"
    assert checkout(GLIBC="2.31").notes == []
    with open(checkout.root / "environment.yml", "a") as file:
        file.write("  - one-more\n")
    assert checkout(GLIBC="2.31").notes[0].startswith("micromamba install")


def test_a_chosen_toolkit_is_built_from_scratch_and_so_is_its_removal(checkout):
    checkout()
    settings = checkout.root / ".deps" / "cuda.cmake"
    settings.parent.mkdir()
    settings.write_text('set(CHOICE old-card CACHE STRING "" FORCE)')
    assert checkout().notes == ["configure choice=old-card", "build"]
    assert checkout().notes == []
    settings.unlink()
    assert checkout().notes == ["configure choice=", "build"]


def test_a_new_library_is_searched_for_and_a_new_nvcc_rebuilds(checkout):
    toolkit = checkout.folder / "toolkit"
    checkout(CUDA_HOME=toolkit)
    (toolkit / "include").mkdir(parents=True)
    assert checkout(CUDA_HOME=toolkit).notes == ["configure choice="]
    write_script(toolkit / "bin" / "nvcc", "")
    assert checkout(CUDA_HOME=toolkit).notes == ["configure choice=", "build"]


def test_a_card_without_a_toolkit_gets_the_offer(checkout):
    with open(checkout.root / "scripts" / "presets.bash", "a") as file:
        file.write('nvcc_candidates() { echo "${NVCC:-}"; }\n')  # whatever this machine has
    assert "scripts/setup-cuda.sh" in checkout(HAS_CARD="1").stderr
    assert "scripts/setup-cuda.sh" not in checkout(HAS_CARD="1", NVCC="/bin/sh").stderr


@pytest.mark.parametrize(
    "script, arguments, variables, message",
    [
        ("run.sh", [], {"GPUWORTH_PACKAGES": "yum"}, "apt, conda or none"),
        ("test.sh", ["units"], {}, "unknown argument 'units'"),
        ("test.sh", ["--only"], {}, "needs a pattern"),
        ("package.sh", ["--deb"], {}, "no arguments"),
        ("test-portability.sh", ["aarch64", "mips"], {}, "unknown check 'mips'"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_installed(checkout, script, arguments, variables, message):
    done = checkout(*arguments, script=script, status=2, ABSENT="cmake", **variables)
    assert message in done.stderr and done.notes == []
