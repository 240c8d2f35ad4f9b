# From the top of the checkout: docker build -f docker/Dockerfile -t vantage .

FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --workspace --locked --release

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/*

# Git refuses a project that belongs to another user, so this is the id of whoever owns what is mounted at /work.
ARG USER_ID=1000
RUN useradd --uid "$USER_ID" --create-home vantage \
    && install -d -o vantage -g vantage -m 700 /data /work
COPY --from=build /source/target/release/vantage /usr/local/bin/vantage

USER vantage
ENV VANTAGE_HOME=/data LANG=C.UTF-8 MALLOC_MMAP_THRESHOLD_=131072
VOLUME /data
WORKDIR /work
EXPOSE 7433
HEALTHCHECK --interval=30s --timeout=15s --start-period=30s CMD ["vantage", "status"]
# tini reaps the orphans that commands leave.
ENTRYPOINT ["tini", "--", "vantage"]
CMD ["serve", "--listen", "0.0.0.0:7433"]
