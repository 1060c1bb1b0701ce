"""Attack a model in many ways, check that the attacks worked, and take the report away."""

import streamlit as st

from tsadv_app.findings import audit, audit_page
from tsadv_app.findings.page import show_section
from tsadv_app.text import plain
from tsadv_app.workspace import pick_subject

subject = pick_subject()
report = audit_page.requested_audit(subject)
if report is None:
    show_section(audit_page.preflight_section(subject), "preflight")
    st.stop()

(st.info if report.reliable else st.error)(plain(report.summary))
audit_page.show_downloads(report)
st.caption(plain(f"{audit.scope(report)} Click a row to open it in the Explorer."))
for section in [*audit.overview(report), audit.series_section(report), audit.provenance(report)]:
    show_section(section, section.title)
