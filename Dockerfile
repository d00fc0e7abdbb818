# One image for every command. Build it with BuildKit, which is Docker's default.

# numba compiles for the CPU that it runs on, and compiles again on any other. Naming a baseline
# keeps the image's kernels valid on every host.
FROM python:3.11-slim AS base-amd64
ENV NUMBA_CPU_NAME=x86-64-v3

FROM python:3.11-slim AS base-arm64
ENV NUMBA_CPU_NAME=generic

FROM base-${TARGETARCH}
ENV NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/var/cache/findling \
    FINDLING_STORE=/var/lib/findling

# Drawings write names with these: alphabets, CJK and emoji.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-dejavu-core fonts-wqy-microhei fonts-noto-color-emoji \
    && rm -r /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home findling \
    && install --directory --owner findling "$NUMBA_CACHE_DIR" "$FINDLING_STORE"
RUN --mount=target=/source --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /source/requirements.txt "/source[postgresql]"

# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/findling

# The demo runs every stage, which compiles their kernels into the cache.
RUN findling demo && rm findling-demo.png

EXPOSE 50051 8080
ENTRYPOINT ["findling"]
CMD ["serve", "all", "--host", "0.0.0.0", "--port", "50051", "--http-port", "8080"]
