"""What can be proved: certified radii by several methods, and attacks set against them."""

import streamlit as st

from tsadv_app import certificates, certify_view
from tsadv_app.text import plain
from tsadv_app.workspace import pick_subject

subject = pick_subject()
request = certify_view.ask(subject)
outcomes = certify_view.outcomes_of(request)
certify_view.show_overview(outcomes, request, "overview")
st.dataframe(certificates.table(outcomes), hide_index=True)
certify_view.show_downloads(outcomes, request)
certify_view.show_estimates(outcomes[0], request)

st.subheader("What a certificate covers")
row = st.container(horizontal=True)
by_title = {outcome.approach.title: outcome for outcome in outcomes}
outcome = by_title[row.selectbox("Method", list(by_title), width=360)]
st.info(plain(certificates.statement(outcome, subject)))
certify_view.show_examples(outcome, request, row)

st.subheader("How close attacks come")
certify_view.show_challenge(outcome, request)
