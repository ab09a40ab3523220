# Build from the repository's root: docker build -f deploy/Dockerfile -t lti-grader .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md hatch_build.py ./
COPY frontend frontend
COPY lti_grader lti_grader
COPY templates templates
RUN python -m venv /opt/lti-grader \
    && /opt/lti-grader/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres,redis]"

FROM python:3.11-slim-bookworm
# Debian drops a package's old version with each security update, so a pin would break the build.
# For Python courses alone, build with --build-arg TOOLCHAINS=
ARG TOOLCHAINS="gcc libc6-dev g++ default-jdk-headless"
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap $TOOLCHAINS \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/lti-grader lti-grader
# The base image has no compiled files and the sandbox cannot write any, so imports would use students' CPU time.
RUN python -m compileall -q -x '/(test|tests|lib2to3|idlelib)/' "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/lti-grader /opt/lti-grader
ENV PATH=/opt/lti-grader/bin:$PATH LTI_GRADER_DATA=/var/lib/lti-grader
USER 10001
WORKDIR /var/lib/lti-grader
EXPOSE 8000
ENTRYPOINT ["lti-grader"]
CMD ["serve", "--host", "0.0.0.0"]
