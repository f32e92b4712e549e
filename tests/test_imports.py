"""No files import each other in a circle, even from inside a function or for their types."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("zerosum", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "zerosum.errors" in imports["zerosum.options"]
    TopologicalSorter(imports).prepare()  # its CycleError names the files
