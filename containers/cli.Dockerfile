# drillkit itself. Inside a container it uses the process runtime; docs/reference/targets.md has the command.
FROM drillkit-python
COPY wheels /wheels
RUN pip install --quiet --no-index /wheels/*.whl
WORKDIR /project
ENTRYPOINT ["drillkit"]
