"""The entry script. Pages live in another folder, so that no link can bypass this list."""

from importlib.resources import files

import streamlit as st

PAGES = {
    "explorer": ("Explorer", ":material/tune:"),
    "certify": ("Certify", ":material/verified_user:"),
    "study": ("Study", ":material/visibility:"),
    "data": ("Data", ":material/table:"),
}

st.set_page_config(page_title="tsadv", page_icon="〰️", layout="wide")
st.logo(str(files("tsadv_app") / "templates" / "logo.svg"), size="large")
st.html("<style>.stMainBlockContainer { padding-inline: min(2rem, 3vw) }</style>")
pages = {
    name: st.Page(str(files("tsadv_pages") / f"{name}.py"), title=title, icon=icon, url_path=name)
    for name, (title, icon) in PAGES.items()
    if (files("tsadv_pages") / f"{name}.py").is_file()
}
st.session_state["pages"] = pages
st.navigation(list(pages.values()), position="top").run()
