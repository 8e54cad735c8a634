import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffusers_fontgen import InputError
from diffusers_fontgen.glyphs.charsets import BASE, default_region, named_set, parse_characters
from diffusers_fontgen.glyphs.source import bundled_source

SIZES = {"gb2312": 6763, "gb2312-1": 3755, "gbk": 20923, "gb18030": 27484, "big5": 13053, "jis": 6532, "ksx1001": 7238}
han = st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FA5), min_size=1, max_size=30)


@pytest.mark.parametrize(("name", "size"), SIZES.items())
def test_a_named_set_has_its_size_and_the_source_font_has_all_of_it(name, size):
    chars = parse_characters(name)
    assert len(chars) == len(set(chars)) == size
    assert all(map(bundled_source(default_region(name)).has, chars + BASE))


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("永 和\n九", "永和九"),
        ("U+4E00-4E02", "一丁丂"),
        ("u+4e00-U+4e01, U+6C38", "一丁永"),
        ("葛\U000e0100𠮷", "葛𠮷"),
        ("\uf900，", "\uf900，"),
        ("你好 world", "你好world"),
        ("永，和、九；年", "永和九年"),
        ("永和，九年", "永和，九年"),
        ("か\u3099\u1112\u1161\u11ab", "が한"),
        (["永", "U+548C"], "永和"),
    ],
)
def test_text_and_ranges(spec, expected):
    assert parse_characters(spec) == expected


@pytest.mark.parametrize("spec", ["GB2312", "GB 2312", "gb_2312"])
def test_a_set_name_may_be_spelt_as_people_spell_it(spec):
    assert parse_characters(spec) == named_set("gb2312")


def test_sets_combine_and_the_first_gives_the_region():
    assert parse_characters("big5+gb2312-1,龘") == named_set("big5") + named_set("gb2312-1") + "龘"
    assert [default_region(spec) for spec in ("big5+gb2312", "jis", "ksx1001", "永")] == ["tc", "jp", "kr", "sc"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gb2321", "did you mean gb2312"),
        ("gb2321,龘", "did you mean gb2312"),
        ("chinese", "the sets are"),
        ("U+4E0G", "not a character set"),
        ("U+9FA5-4E00", "low to high"),
        ("U+110000", "not a range of Unicode"),
        ("字表.txt", "does not exist"),
        ("lists/常用字", "does not exist"),
        (" ", "no characters"),
    ],
)
def test_a_slip_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        parse_characters(spec)


@given(han, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["", "\r\n", " ", "\n\n"]))
def test_a_list_reads_the_same_however_it_was_saved(tmp_path_factory, text, encoding, gap):
    path = tmp_path_factory.mktemp("list") / "chars.txt"
    path.write_bytes(gap.join(text).encode(encoding))
    assert parse_characters(str(path)) == text


@given(
    st.lists(st.sampled_from("永和九年岁在癸丑龘喆"), min_size=2, max_size=30),
    st.sampled_from(["utf-8-sig", "utf-16", "gbk"]),
    st.sampled_from([",", ", ", "，", "、", ";", "\t", ",\r\n\r\n"]),
    st.sampled_from(["{}", '"{}"']),
)
def test_the_separators_of_a_list_are_not_among_its_characters(tmp_path_factory, chars, encoding, gap, quoting):
    path = tmp_path_factory.mktemp("list") / "chars.csv"
    path.write_bytes(gap.join(map(quoting.format, chars)).encode(encoding))
    assert parse_characters(path) == "".join(chars)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_a_list_with_selectors_rare_characters_and_prose(tmp_path, encoding):
    (tmp_path / "chars.txt").write_bytes("\ufeff葛\U000e0100𠮷,永和，九年。\r\n".encode(encoding))
    assert parse_characters(tmp_path / "chars.txt") == "葛𠮷永和，九年。"


@pytest.mark.parametrize(("region", "encoding"), [("sc", "gbk"), ("tc", "big5"), ("jp", "shift_jis"), ("kr", "euc_kr")])
def test_a_list_in_the_regions_legacy_encoding(tmp_path, region, encoding):
    (tmp_path / "chars.txt").write_bytes("永和九年\r\n山水".encode(encoding))
    assert parse_characters(tmp_path / "chars.txt", region) == "永和九年山水"


@pytest.mark.parametrize("data", [b"PK\x03\x04\x14\x00\x06\x00\x08\x00\xff\xff" * 20, rb"{\rtf1\ansi \'d3\'c0}"])
def test_a_word_processors_file_is_no_list(tmp_path, data):
    (tmp_path / "chars.docx").write_bytes(data)
    with pytest.raises(InputError, match="not plain text"):
        parse_characters(tmp_path / "chars.docx")
