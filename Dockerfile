# Any base with Python 3.11 to 3.14 as python3, and its venv module.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python3 -m venv /opt/polyfitd \
    && /opt/polyfitd/bin/pip install --no-cache-dir --disable-pip-version-check --constraint constraints.txt .
# Compile for a whole family of processors, so that a container starts warm on other machines than this one.
RUN NUMBA_CPU_NAME="$([ "$(uname -m)" = x86_64 ] && echo x86-64-v3 || echo generic)" NUMBA_CPU_FEATURES="" \
    /opt/polyfitd/bin/python -c "from polyfitd.numerics.kernels.compiler import load_kernels; load_kernels()"

FROM ${BASE_IMAGE}
COPY --from=build /opt/polyfitd /opt/polyfitd
# /tmp is the only place that is written: matplotlib's font list, and the metrics of several workers.
ENV PATH=/opt/polyfitd/bin:$PATH POLYFITD_HOST=0.0.0.0 MPLCONFIGDIR=/tmp/matplotlib
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=3s --start-period=40s \
    CMD ["python3", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('POLYFITD_PORT', 8000)), timeout=2); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["polyfitd"]
