FROM python:3.11-slim-trixie

# The first process keeps the container's secrets in its environment. One whose program cannot be read is closed to
# other processes of its user, and so to whatever a plan runs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && chmod 711 /usr/bin/tini \
    && useradd --uid 10001 --user-group --create-home plangate

WORKDIR /opt/plangate
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY src src
RUN python -m venv venv \
    && venv/bin/pip install --no-cache-dir --constraint requirements.lock '.[service]'
ENV PATH=/opt/plangate/venv/bin:$PATH

USER 10001:10001
WORKDIR /home/plangate
ENV HOME=/home/plangate
COPY deploy/programs.py /opt/plangate/
RUN python /opt/plangate/programs.py

EXPOSE 8700 8710
ENTRYPOINT ["/usr/bin/tini", "--"]
CMD ["plangate", "serve", "--listen", "0.0.0.0:8700"]
