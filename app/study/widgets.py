"""What both halves of the Study page draw."""

import streamlit as st

from ..text import plain
from .tables import Rows


def show_table(rows: Rows) -> None:
    """Cells wrap and are read as Markdown, so each is escaped."""
    st.table([{name: plain(text) for name, text in row.items()} for row in rows], hide_index=True)
