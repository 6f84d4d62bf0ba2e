FROM python:3.12-slim
RUN pip install fastapi uvicorn rq
WORKDIR /app
COPY *.py ./
CMD ["uvicorn", "api:app", "--host", "0.0.0.0"]
