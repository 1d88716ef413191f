from sealegs.base.compiling import apart

_COUNTS_ITS_RUNS = """
from sealegs.base.compiling.cache import cache_folder
count = len(list(cache_folder().iterdir()))
(cache_folder() / str(count)).touch()
print(count)
"""


def test_a_build_from_scratch_neither_reads_nor_leaves_kernels(tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(_COUNTS_ITS_RUNS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(apart, "cache_folder", lambda: tmp_path)
    runs = (False, True, False, True)
    seen = [int(apart.compile_apart("counting", b"", from_scratch=fresh)) for fresh in runs]
    assert seen == [0, 0, 1, 0]
