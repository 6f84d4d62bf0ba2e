# `make images` builds this base. Any image with Python 3.10 and LangGraph does as well.
FROM drillkit-langgraph
RUN useradd --uid 4242 --create-home worker && install -d -o worker /var/lib/jobs
WORKDIR /app
COPY --chown=worker entrypoint.sh thumbnails.py ./
USER worker
ENTRYPOINT ["sh", "/app/entrypoint.sh"]
CMD ["python", "thumbnails.py", "repaired"]
