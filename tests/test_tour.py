"""The tour runs from top to bottom in a real kernel, and shows what it has saved."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

TOUR = Path(__file__).parents[1] / "examples" / "tour.ipynb"


def heatmaps(notebook):
    """For each output, whether it is a coloured table."""
    return [
        "background-color" in output.get("data", {}).get("text/html", "")
        for cell in notebook.cells
        for output in cell.get("outputs", [])
    ]


def test_the_tour_runs_and_shows_its_heatmaps():
    notebook = nbformat.read(TOUR, as_version=4)
    saved = heatmaps(notebook)
    NotebookClient(notebook, timeout=120).execute()
    assert heatmaps(notebook) == saved
    assert saved.count(True) == 4
