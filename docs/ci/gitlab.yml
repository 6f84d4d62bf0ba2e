# Add to .gitlab-ci.yml. It expects scenarios under drills/,
# and a line `drillkit @ git+URL` in requirements.txt.
# This job has no Docker engine, so lives run as processes in its container.
drill:
  image: python:3.12
  timeout: 30m
  script:
    - pip install -r requirements.txt
    - drillkit gate drills --runtime process --out drill-results
  artifacts:
    when: always
    paths: [drill-results/]
    reports:
      junit: drill-results/junit.xml
