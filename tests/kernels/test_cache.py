"""The disk cache: it saves compiling, and nothing that happens to it changes a result."""

import os
import sys
from types import SimpleNamespace

import pytest

from npx._kernels import cache
from tests.kernels.support import finish, start_python

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and limits")

ADD = """
from npx._kernels import settings
from tests.kernels.support import *

x = sample(DOUBLE, 100)
assert_identical(run(adding(DOUBLE), x, x)[0][0], x + x)
print(settings.counts["compiled"], settings.counts["loaded"])
"""
# That program needs the pool's code and one kernel.
COLD, WARM = "2 0\n", "0 2\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NPX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_allowance", 0)
    return tmp_path / "cache"


def add(before="", **environment):
    return finish(start_python("-c", before + ADD, **environment))


def test_a_second_process_loads_but_not_for_another_cpu(folder):
    assert add(NPX_CPU="") == COLD
    assert add(NPX_CPU="") == WARM
    assert add(NPX_CPU="generic") == COLD


def test_damaged_kernels_are_compiled_again_and_replaced(folder):
    add()
    first, second = folder.iterdir()
    first.write_bytes(first.read_bytes()[:-100])
    second.write_bytes(second.read_bytes().replace(b"npx_", b"xpn_"))
    assert add() == COLD
    assert add() == WARM


def test_any_truncation_or_altered_byte_is_a_miss(folder):
    cache.store("key", b"machine code")
    (file,) = folder.iterdir()
    whole = file.read_bytes()
    for k in range(len(whole)):
        for damaged in (whole[:k], whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :], whole + b"\0"):
            file.write_bytes(damaged)
            assert cache.load("key") is None
    file.write_bytes(whole)
    assert cache.load("key") == b"machine code"


def test_a_file_under_another_name_is_a_miss(folder):
    cache.store("one", b"code")
    (folder / "one.kernel").rename(folder / "two.kernel")
    (folder / "three.kernel").mkdir()
    assert [cache.load(key) for key in ("one", "two", "three")] == [None] * 3


@posix_only
@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777], ids=oct)
def test_what_others_can_write_is_not_used(folder, mode):
    cache.store("key", b"code")
    for path in (folder / "key.kernel", folder):
        assert cache.load("key") == b"code"
        path.chmod(mode)
        assert cache.load("key") is None
        path.chmod(0o700)
    folder.chmod(mode)
    cache.store("other", b"code")
    assert os.listdir(folder) == ["key.kernel"]


@posix_only
def test_another_users_folder_is_not_used(folder, monkeypatch):
    cache.store("key", b"code")
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert cache.load("key") is None


@posix_only
def test_it_is_private_whatever_the_umask(folder):
    before = os.umask(0)
    try:
        cache.store("key", b"code")
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0]


def test_no_writable_folder(folder):
    folder.write_text("a file, so that not even root can make a folder here")
    assert add(NPX_CACHE_DIR=str(folder / "inside")) == COLD


@posix_only
def test_a_full_disk_leaves_no_partial_file(folder):
    assert (
        add(
            "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))",
            PYTHONDONTWRITEBYTECODE="1",
        )
        == COLD
    )
    assert os.listdir(folder) == []


def test_eight_processes_share_a_cold_cache(folder):
    wait = "import llvmlite.binding, tests.kernels.support; print(flush=True); input()"
    processes = [start_python("-c", wait + ADD) for _ in range(8)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [sum(map(int, finish(process).split())) for process in processes] == [2] * 8
    assert len(os.listdir(folder)) == 2
    assert add() == WARM


@pytest.mark.parametrize("size", [10, 30_000, 2 << 20])
def test_the_size_limit_is_kept(folder, monkeypatch, size):
    monkeypatch.setattr(cache, "MAX_BYTES", 1 << 20)
    folder.mkdir(0o700)
    for k in range(min(300, (20 << 20) // size)):
        cache.store(str(k), bytes(size))
        assert sum(max(entry.stat().st_size, 4096) for entry in os.scandir(folder)) <= cache.MAX_BYTES
    assert (cache.load(str(k)) is None) == (size > cache.MAX_BYTES)


def test_the_least_recently_used_go_first(folder, monkeypatch):
    for age, key in enumerate("dcba", 1):
        cache.store(key, bytes(100_000))
        os.utime(folder / f"{key}.kernel", (1e9 - age,) * 2)
    (folder / "notes.txt").write_bytes(bytes(1_000_000))
    assert cache.load("a") is not None
    monkeypatch.setattr(cache, "MAX_BYTES", 440_000)
    monkeypatch.setattr(cache, "_allowance", 0)
    cache.store("e", bytes(100_000))
    assert sorted(os.listdir(folder)) == ["a.kernel", "d.kernel", "e.kernel", "notes.txt"]


@posix_only
def test_a_file_that_vanishes_does_not_stop_the_trimming(folder, monkeypatch):
    cache.store("old", bytes(100_000))
    (folder / "gone.kernel").symlink_to(folder / "nothing")
    os.utime(folder / "old.kernel", (1e9, 1e9))
    monkeypatch.setattr(cache, "MAX_BYTES", 200_000)
    monkeypatch.setattr(cache, "_allowance", 0)
    cache.store("new", bytes(100_000))
    assert cache.load("old") is None and cache.load("new") is not None


@posix_only
def test_a_link_or_a_pipe_is_not_read(folder, tmp_path):
    cache.store("key", b"code")
    (folder / "key.kernel").rename(tmp_path / "download")
    (folder / "key.kernel").symlink_to(tmp_path / "download")
    os.mkfifo(folder / "pipe.kernel", 0o600)
    assert cache.load("key") is None and cache.load("pipe") is None
    cache.store("key", b"new")
    assert cache.load("key") == b"new" and (tmp_path / "download").read_bytes().endswith(b"code")


@posix_only
@pytest.mark.parametrize("through_link", [False, True])
def test_a_folder_that_anyone_could_swap_is_not_used(folder, tmp_path, monkeypatch, through_link):
    (tmp_path / "open").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "open")
    monkeypatch.setenv("NPX_CACHE_DIR", str(tmp_path / ("link" if through_link else "open") / "deep" / "cache"))
    before = os.umask(0)
    try:
        cache.store("key", b"code")
    finally:
        os.umask(before)
    for mode, found in ((0o700, b"code"), (0o1777, b"code"), (0o777, None)):
        (tmp_path / "open").chmod(mode)
        assert cache.load("key") == found
    assert "anyone can replace" in cache.refusal()


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("given_away", ["cache/key.kernel", "cache", "link"])
def test_what_another_user_owns_is_not_used(folder, tmp_path, monkeypatch, given_away):
    cache.store("key", b"code")
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.setenv("NPX_CACHE_DIR", str(tmp_path / "link"))
    assert cache.load("key") == b"code"
    os.lchown(tmp_path / given_away, 54321, -1)
    assert cache.load("key") is None


def test_windows_trusts_only_the_users_profile(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("USERPROFILE", raising=False)
    monkeypatch.setattr(cache, "sys", SimpleNamespace(platform="win32"))
    for profile, found in ((tmp_path, b"code"), (tmp_path / "cach", None)):
        monkeypatch.setenv("LOCALAPPDATA", str(profile))
        cache.store("key", b"code")
        assert cache.load("key") == found


@posix_only
def test_with_no_home_nothing_is_written(tmp_path, monkeypatch):
    import pwd

    monkeypatch.chdir(tmp_path)
    for name in ("NPX_CACHE_DIR", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)  # as for a container's nameless user
    cache.store("key", b"code")
    assert cache.load("key") is None and os.listdir() == [] and "no home" in cache.refusal()


READ_ONLY_HOME = """
import os, tempfile
from tests.kernels.support import *
from npx._kernels import cache

def add(dtype):
    x = sample(dtype, 100)
    assert_identical(run(adding(dtype), x, x)[0][0], x + x)

add(DOUBLE)  # imports what the next user may be unable to read
if os.geteuid() == 0:  # whom no permission stops
    os.seteuid(54321)
del os.environ["NPX_CACHE_DIR"]
with tempfile.TemporaryDirectory(dir="/tmp") as home:
    os.environ.update(HOME=home, XDG_CACHE_HOME="")
    os.chmod(home, 0o500)
    add(FLOATS[0])
    assert os.listdir(home) == []
    os.chmod(home, 0o700)
    cache.store("key", b"code")
    os.chmod(cache.folder(), 0o500)
    add(INTEGERS[0])
    print(cache.load("key"), os.listdir(cache.folder()))
"""


@posix_only
def test_a_read_only_home_or_cache():
    assert finish(start_python("-c", READ_ONLY_HOME)) == "b'code' ['key.kernel']\n"
