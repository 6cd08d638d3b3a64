"""Damaged files: the right values, or an error of the documented type."""

import io
import pickle
import zipfile

import numpy
import pytest
import safetensors.numpy
from hypothesis import assume, given
from hypothesis import strategies as st

import npx
from npx import distributed, np, optimizer
from npx._kernels import cache
from npx.np._files.lines import marked_encoding
from tests.stress.support import assert_agree, assert_equal, assert_refused, attempt, bounded, examples, mutated

ARRAYS = [
    numpy.arange(6.0).reshape(2, 3),
    numpy.arange(6, dtype=">i2").reshape(2, 3).T,
    numpy.array([(1, [2.5, 3])], [("a", "u1"), ("b", "f4", (2,))]),
    numpy.array(["ab", "c"]),
    numpy.array(5, "M8[s]"),
    numpy.zeros((0, 3), bool),
]
NUMBERS = [b"0", b"1", b"-1", b"99999999999", b"9223372036854775807", b"18446744073709551616", b"1e999", b"1.5"]
BINARY = [b"\0", b"\1", b"\x08", b"\x0c", b"\x0e", b"\x80", b"\xff", b"\xff\xff", b"\xff\xff\xff\x7f", b"\0" * 4]
HEADER = [*NUMBERS, *b"( ) [ { , ' L True None () (0,) '|O' 'V0' 'U0' '2f8' [] \\ # \n".split(b" "), b"(" * 300]
JSON = [*NUMBERS, *b'[ ] { } , " null true NaN [] {} "x" [0] "BF16" "F8_E4M3" "O" "U9"'.split(), b"[" * 2000]


def written(write, *args, **kwargs):
    write(stream := io.BytesIO(), *args, **kwargs)
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "data"

    def holding(content):
        path.unlink(missing_ok=True)  # an array may still map the last one
        path.write_bytes(content)
        return path

    return holding


def whole(module, source, **options):
    found = module.load(source, **options)
    if not hasattr(found, "files"):
        return found
    with found:
        return dict(found)


NPY = [written(numpy.lib.format.write_array, x, version) for x in ARRAYS for version in [(1, 0), (3, 0)]]
npy_files = (
    mutated(NPY, HEADER + BINARY)
    # With its length put right, a header is parsed to the end.
    | mutated([content[10 : content.index(b"}") + 1] for content in NPY[::2]], HEADER).map(
        lambda header: NPY[0][:8] + len(header).to_bytes(2, "little") + header + bytes(range(64))
    )
)


def assert_loads(got, reference, content, *refusals):
    """NumPy is asked only once npx has read the file, since it believes any size that a header gives."""
    if isinstance(got, Exception):
        assert_refused(got, ValueError, *refusals, *[EOFError] * (not content))
    else:
        assert_equal(got, attempt(reference))


@examples(200)
@given(npy_files, st.sampled_from(["stream", "path", "map", "member", "npx.load"]))
def test_npy(file, content, way):
    content = zipped({"x.npy": content}) if way == "member" else content
    options = {"mmap_mode": "r"} if way == "map" else {}
    with bounded():
        source = io.BytesIO(content) if way == "stream" else file(content)
        got = attempt(npx.load, source) if way == "npx.load" else attempt(whole, np, source, **options)
    assert_loads(got, lambda: whole(numpy, file(content), **options), content)


NPZ = [written(save, a=ARRAYS[0], b=ARRAYS[3]) for save in (numpy.savez, numpy.savez_compressed)]


@examples(200)
@given(mutated(NPZ, BINARY), st.booleans(), st.booleans())
def test_npz(file, content, by_path, by_numpys_name):
    with bounded():
        source = file(content) if by_path else io.BytesIO(content)
        got = attempt(whole, np, source) if by_numpys_name else attempt(npx.load, source)
    assert_loads(got, lambda: whole(numpy, io.BytesIO(content)), content, zipfile.BadZipFile)


TENSORS = safetensors.numpy.save({"a": ARRAYS[0], "b": numpy.ones(3, "f2"), "c": numpy.zeros((0, 2), "u1")})
_END = 8 + int.from_bytes(TENSORS[:8], "little")
tensor_files = mutated([TENSORS], JSON + BINARY) | mutated([TENSORS[8:_END]], JSON).map(
    lambda header: len(header).to_bytes(8, "little") + header + TENSORS[_END:]
)


@examples(100)
@given(tensor_files, st.booleans())
def test_safetensors(file, content, by_path):
    with bounded():
        got = attempt(npx.load, file(content) if by_path else io.BytesIO(content))
    want = attempt(safetensors.numpy.load, content)
    if not isinstance(want, Exception):
        assert_equal(got, want)
    elif isinstance(got, Exception) or b"BF16" not in content:
        assert_refused(got, ValueError, *[TypeError] * (b"F8_" in content))


def stepped():
    adam = optimizer.Adam(lr=optimizer.CosineSchedule(0.1, 10), weight_decay={"w": 0.1})
    adam.update("w", np.ones(3), np.ones(3))
    return adam


@examples(100)
@given(st.data(), st.booleans())
def test_optimiser_state(data, in_header):
    content = written(stepped().save)
    if in_header:
        members = unzipped(content)
        header = numpy.load(io.BytesIO(members["npx.optimizer.npy"])).tobytes()
        header = numpy.frombuffer(data.draw(mutated([header], JSON)), "u1")
        damaged = zipped(members | {"npx.optimizer.npy": written(numpy.save, header)})
    else:
        damaged = data.draw(mutated([content], BINARY))
    adam = stepped()
    with bounded():
        got = attempt(adam.load, io.BytesIO(damaged))
    if isinstance(got, Exception):
        assert_refused(got, ValueError, zipfile.BadZipFile)
    # A header may have become another valid one. Otherwise the state is what was saved, whether it was read or not.
    if isinstance(got, Exception) or not in_header:
        assert unzipped(written(adam.save)) == unzipped(content)
    else:
        written(adam.save)


@pytest.mark.parametrize("damage", [(b"float64", b",float64"), (b"0.9,", b"0,9,")])
def test_optimiser_state_with_a_stray_comma(damage):
    members = unzipped(written(stepped().save))
    header = numpy.load(io.BytesIO(members["npx.optimizer.npy"])).tobytes().replace(*damage)
    damaged = zipped(members | {"npx.optimizer.npy": written(numpy.save, numpy.frombuffer(header, "u1"))})
    with pytest.raises(ValueError, match="damaged"):
        stepped().load(io.BytesIO(damaged))


def stored():
    store = distributed.KVStore()
    store.init("w", np.arange(3.0))
    return store


@pytest.fixture(scope="module")
def checkpoint(file):
    stored().save(path := file(b""), epoch=3)
    return path.read_bytes()


@examples(60)
@given(st.data())
def test_a_stores_checkpoint(file, checkpoint, data):
    content, store = data.draw(mutated([checkpoint], BINARY + NUMBERS)), stored()
    with bounded():
        got = attempt(store.load, file(content))
    if isinstance(got, Exception):
        assert_refused(got, ValueError, zipfile.BadZipFile)
    else:
        assert got in ({"epoch": 3}, {})  # zip has no checksum for its list of members
    store.pull("w", out := np.zeros(3))
    assert out.tolist() == [0, 1, 2]


anything = st.none() | st.integers(-1, 3) | st.floats() | st.text(max_size=4) | st.sampled_from(["cpu", "cpu:0", [1]])


@examples(40)
@given(st.just(1) | anything, st.sampled_from(ARRAYS), st.just("cpu") | anything)
def test_the_state_of_a_pickle(version, values, device):
    """Its bytes are Python's to read, and may run any code; npx reads only these three."""

    class Pickled:
        def __reduce__(self):
            return np.zeros(1).__reduce__()[0], (version, values, device)

    got = attempt(pickle.loads, pickle.dumps(Pickled()))
    if isinstance(got, Exception) and (version, device) != (1, "cpu"):
        assert_refused(got, ValueError, TypeError)
    else:
        assert_equal(got, pickle.loads(pickle.dumps(values)))


@examples(60)
@given(st.data())
def test_cache_entries(tmp_path_factory, data):
    code, key = bytes(range(200)), cache.digest("a kernel")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NPX_CACHE_DIR", str(folder := tmp_path_factory.getbasetemp() / "fuzzed-cache"))
        cache.store(key, code)
        (path,) = folder.rglob(f"{key}*")
        entry = path.read_bytes()
        path.write_bytes(damaged := data.draw(mutated([entry], BINARY)))
        with bounded():
            assert cache.load(key) == (code if damaged == entry else None)


TABLES = [
    b"1 2 3\n4 5 6\n",
    b"# note\n1.5,2e3\r\n-3,nan\r\n",
    b"Title\ntime;x\n0,5;1.000,25\n1,0;2,5\n",
    b'"a b","1,000"\n"c",2\n',
    b"1\t(2)\t3-\n\n1D3\t\t5\nTotal\n",
]
TEXT = [
    *NUMBERS,
    *b", ; \t | \" ' # \r \n \0 \x0c . - e j \xff \xef\xbb\xbf \xff\xfe \xe2\x88\x92 \xd9\xa3".split(b" "),
    b" ",
]
SHARED = {
    "delimiter": st.sampled_from([None, ",", ";", "\t", " ", b",", ", ", '"', "\n", "\0", "", 2, (1, 2)]),
    "comments": st.sampled_from([None, "%", b"#", ["#", "//"], "", 3]),
    "usecols": st.sampled_from([0, (0, -1), [5], (), "a", numpy.array([1]), 1.5]),
    "dtype": st.sampled_from([int, complex, str, None, "i4,f8", bool]),
    "max_rows": st.integers(-1, 2),
    "unpack": st.booleans(),
    "encoding": st.sampled_from(["latin1", "utf-8", "bytes", "ascii", "utf-16"]),
}
skips = st.sampled_from([1, 2, -1, 9, None, "1"])
OPTIONS = {
    "loadtxt": SHARED | {"skiprows": skips, "quotechar": st.sampled_from(['"', "'"]), "ndmin": st.integers(0, 3)},
    "genfromtxt": SHARED | {"skip_header": skips, "names": st.sampled_from([True, "a,b"]), "usemask": st.booleans()},
}


@st.composite
def some_of(draw, options):
    return {name: draw(options[name]) for name in draw(st.lists(st.sampled_from(list(options)), max_size=3))}


@examples(150)
@given(mutated(TABLES, TEXT), st.sampled_from(["path", "bytes", "lines"]), st.data())
@pytest.mark.parametrize("reader", OPTIONS)
def test_tables(file, reader, content, way, data):
    options = data.draw(some_of(OPTIONS[reader]))

    def read(module):
        lines = content.decode("utf-8", "replace").splitlines()
        source = file(content) if way == "path" else io.BytesIO(content) if way == "bytes" else lines
        return attempt(getattr(module, reader), source, **options)

    with bounded():
        got = read(np)
    if not marked_encoding(content):
        assert_agree(got, read(numpy))
    elif isinstance(got, Exception) and not isinstance(got, type(read(numpy))):
        assert_refused(got, ValueError, TypeError, IndexError)


@examples(60)
@given(mutated(TABLES, TEXT), st.sampled_from(["utf-8-sig", "utf-16", "utf-32"]), st.booleans())
def test_a_byte_order_mark_changes_nothing(file, content, encoding, by_path):
    text = content.decode("utf-8", "ignore").replace("\r", "")
    assume(not text.startswith(("\ufeff", "\0")))  # UTF-16's mark and a null are UTF-32's mark
    source = file(text.encode(encoding)) if by_path else io.BytesIO(text.encode(encoding))
    assert_agree(attempt(np.genfromtxt, source), attempt(numpy.genfromtxt, io.StringIO(text)))


@examples(60)
@given(mutated(TABLES, TEXT), st.sampled_from([" ", ",", ";", ""]), st.sampled_from(["string", "file", "regex"]))
def test_separated_numbers(file, content, sep, way):
    def read(module):
        if way == "regex":
            return attempt(module.fromregex, file(content), r"(\d+)\s(\S+)", "i8,f8")
        return attempt(getattr(module, f"from{way}"), content if way == "string" else file(content), sep=sep)

    with bounded():
        got = read(np)
    if not marked_encoding(content):
        assert_agree(got, read(numpy))
    elif isinstance(got, Exception):
        assert_refused(got, ValueError, OverflowError)


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (8, 32), (10, 9), (10, 12), (10, 14), (6, 99)])
def test_a_member_that_claims_encryption_or_another_compression(file, offset, value):
    content = bytearray(NPZ[0])
    content[content.index(b"PK\1\2") + offset] = value
    with pytest.raises(zipfile.BadZipFile, match="truncated or damaged"):
        whole(np, file(content))


def test_a_damaged_header_does_not_escape_the_checksum():
    content = written(numpy.savez, x=numpy.arange(10_000.0)).replace(b"'<f8'", b"'<f4'")
    with pytest.raises(zipfile.BadZipFile, match="CRC"):
        whole(np, io.BytesIO(content))


@pytest.mark.parametrize("options", [{"comments": 3}, {"skip_header": None}])
def test_a_second_bad_argument_does_not_upset_the_diagnosis(options):
    with pytest.raises(ValueError, match="max_rows"):
        np.genfromtxt(["1 2"], max_rows=0, **options)
