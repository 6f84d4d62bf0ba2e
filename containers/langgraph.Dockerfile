# What scenarios/own-image builds on.
FROM drillkit-python
COPY wheels /wheels
RUN pip install --quiet --no-index /wheels/*.whl
