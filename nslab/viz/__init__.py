"""Drawings, plots and steppers. None needs a program beyond what pip installs.

Every picture carries its own white ground, so it reads the same on light and dark themes.
"""

from nslab.viz.canvas.style import BLUE, GREEN, GREY, ORANGE, PALETTE, PINK, RED, SKY, YELLOW, use_style
from nslab.viz.canvas.svg import Drawing, beside
from nslab.viz.drawings.automata import automaton_dot, draw_automaton
from nslab.viz.drawings.charts import draw_chart
from nslab.viz.drawings.dags import draw_dag
from nslab.viz.drawings.dependencies import draw_dependencies
from nslab.viz.drawings.derivations import draw_derivation
from nslab.viz.drawings.gridworld import draw_grid_world
from nslab.viz.drawings.passages import draw_passage
from nslab.viz.drawings.states import draw_state
from nslab.viz.drawings.tokens import draw_rows
from nslab.viz.drawings.trajectories import draw_trajectory
from nslab.viz.drawings.trees import draw_tree
from nslab.viz.plots.attention import attention_map
from nslab.viz.plots.bars import grouped_bars
from nslab.viz.plots.intervals import mean_intervals, plot_intervals
from nslab.viz.plots.live import LiveCount, LiveCurve, LiveCurves
from nslab.viz.source import show_source
from nslab.viz.widgets.fill_table import FillTable
from nslab.viz.widgets.prompt import Prompt
from nslab.viz.widgets.stepper import Stepper
from nslab.viz.widgets.transition_game import TransitionGame
from nslab.viz.widgets.transition_stepper import TransitionStepper

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PALETTE",
    "PINK",
    "RED",
    "SKY",
    "YELLOW",
    "Drawing",
    "FillTable",
    "LiveCount",
    "LiveCurve",
    "LiveCurves",
    "Prompt",
    "Stepper",
    "TransitionGame",
    "TransitionStepper",
    "attention_map",
    "automaton_dot",
    "beside",
    "draw_automaton",
    "draw_chart",
    "draw_dag",
    "draw_dependencies",
    "draw_derivation",
    "draw_grid_world",
    "draw_passage",
    "draw_rows",
    "draw_state",
    "draw_trajectory",
    "draw_tree",
    "grouped_bars",
    "mean_intervals",
    "plot_intervals",
    "show_source",
    "use_style",
]
