"""The two papers' tables and figures from our own runs, and whether each claim held."""

import streamlit as st

from tsadv_app.findings import papers, papers_page
from tsadv_app.findings.page import show_section
from tsadv_app.text import plain

name, result = papers_page.pick_run()
if result:
    st.caption(plain(f"{papers.scope(result)} Click a row to open it in the Explorer."))
    for section in papers.sections(result):
        show_section(section, f"{name} {section.title}")
