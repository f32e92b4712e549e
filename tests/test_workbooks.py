"""What a workbook holds beside its values: merged cells, formulas, and stray cells far away."""

import zipfile

import pytest
import python_calamine
from file_samples import MATRIX, PAYOFFS, matrix_of, rows_of, saved, workbook

import zerosum as zs

TEXT = '<table:table-cell office:value-type="string"{}><text:p>{}</text:p></table:table-cell>'
ODS_CELLS = {
    "_": "<table:table-cell/>",
    "__": '<table:table-cell table:number-columns-repeated="2"/>',
    "B*": TEXT.format(' table:number-rows-spanned="2" table:number-columns-spanned="1"', "B"),
    "B*0": TEXT.format(' table:number-rows-spanned="2" table:number-columns-spanned="0"', "B"),
    "^": "<table:covered-table-cell/>",
    "=": '<table:table-cell table:formula="of:=[.A3]"/>',
    "far": '<table:table-cell table:number-columns-repeated="999"/>' + TEXT.format("", "x"),
}


def ods(folder, rows):
    """A number stands for so many empty rows."""
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{row}">{ODS_CELLS["_"]}</table:table-row>'
        if isinstance(row, int)
        else "<table:table-row>"
        + "".join(ODS_CELLS.get(cell, TEXT.format("", cell)) for cell in row.split())
        + "</table:table-row>"
        for row in rows
    )
    space = 'xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'.format
    with zipfile.ZipFile(folder / "game.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {space('manifest')}/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {space('office')} {space('table')} {space('text')}>"
            f'<office:body><office:spreadsheet><table:table table:name="game">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return folder / "game.ods"


def edited(path, *changes):
    """The workbook with text of its XML replaced."""
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    for old, new in changes:
        assert any(old in xml for xml in parts.values()), old
        parts = {name: xml.replace(old, new) for name, xml in parts.items()}
    with zipfile.ZipFile(path, "w") as book:
        for name, xml in parts.items():
            book.writestr(name, xml)
    return path


@pytest.mark.parametrize(("merged", "covered"), [("B*", "^"), ("B*0", "_")], ids=["Calc", "pandas"])
def test_merged_cells_in_ods(merged, covered, tmp_path):
    rows = [3, "state a_x a_y u_x to_state", "delta __ 0.9"]
    rows += [f"A u l 0 {merged}", f"A d l 1 {covered}", "B u l 1 B"]
    assert zs.solve(ods(tmp_path, [*rows, 1_000_000])).value == pytest.approx(10, abs=1e-5)


def test_a_number_merged_across_holds_for_each_column(tmp_path):
    book = workbook(Game=[[2024], [], ["", "L", "R"], ["U", 3, -1], ["D", 2]])
    book["Game"].merge_cells("A1:C1")
    book["Game"].merge_cells("B5:C5")
    assert matrix_of(zs.load(saved(tmp_path, book)))[0] == [[3, -1], [2, 2]]


def test_formulas_need_their_results(tmp_path):
    book = workbook(Game=rows_of(MATRIX.replace("4000", "=2*2000")))
    empty, asks = "</f><v />", ' fullCalcOnLoad="1"'
    with zipfile.ZipFile(saved(tmp_path, book)) as stored:  # lxml writes an empty tag otherwise
        empty = (
            empty if empty.encode() in stored.read("xl/worksheets/sheet1.xml") else "</f><v></v>"
        )
    for changes in [], [(empty, "</f>")], [(empty, "</f><v>0</v>")]:  # the last is XlsxWriter's
        with pytest.raises(zs.InputError, match="row 2, column C: the formula has no saved result"):
            zs.load(edited(saved(tmp_path, book), *changes))
    for result in 0, 4000:
        path = edited(saved(tmp_path, book), (empty, f"</f><v>{result}</v>"), (asks, ""))
        assert matrix_of(zs.load(path))[0][0][1] == result
    with pytest.raises(zs.InputError, match="row 2, column E: the formula has no saved result"):
        zs.load(ods(tmp_path, ["state a_x a_y u_x to_state", "A u l 0 ="]))


def test_other_sheets_are_not_passed_over_in_doubt(tmp_path):
    book = workbook(Inputs=rows_of(MATRIX), Game=[["=Inputs!B2", "=1"], ["=2", "=3"]])
    with pytest.raises(zs.InputError, match="'Inputs', 'Game' could each be the game"):
        zs.load(saved(tmp_path, book))
    path = saved(tmp_path, workbook(Game=rows_of(MATRIX), Settings=[["Discount", 0.9]]))
    with pytest.raises(zs.InputError, match=r"sheet 'Settings': row 1: .* --discount 0\.9"):
        zs.load(path)
    assert matrix_of(zs.load(f"{path}:Game"))[0] == PAYOFFS


def test_a_stray_cell_is_refused_before_the_sheet_is_built(tmp_path, monkeypatch):
    book = workbook(Game=rows_of(MATRIX))
    book["Game"]["ALL90000"].number_format = "0.00"  # a format alone is no content
    assert matrix_of(zs.load(saved(tmp_path, book)))[0] == PAYOFFS
    book["Game"]["ALL90000"] = "x"
    monkeypatch.delattr(python_calamine, "CalamineWorkbook")
    for path in saved(tmp_path, book), ods(tmp_path, ["1 2", 90_000, "far"]):
        with pytest.raises(zs.InputError, match="limit of 50,000,000 cells"):
            zs.load(path)
