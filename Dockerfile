FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY index_store index_store
COPY stream_app stream_app
RUN python -m venv /opt/geokin && /opt/geokin/bin/pip install --no-cache-dir .

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --no-create-home geokin \
    && install -d -o geokin -g geokin /var/cache/geokin
COPY --from=build /opt/geokin /opt/geokin
# Kernels are compiled on first use, for the processor at hand. Mount a volume here to keep them.
ENV NUMBA_CACHE_DIR=/var/cache/geokin \
    PATH=/opt/geokin/bin:$PATH \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
EXPOSE 6066
ENTRYPOINT ["geokin"]
CMD ["worker"]
