# nslab's grader with its sandbox, for macOS and Windows. Build it in the course's folder:
#
#     docker build --tag nslab --file container/Dockerfile .
#
# "Getting a sandbox" in docs/teaching/platforms.md has the command that runs it.
FROM python:3.13-slim

RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap \
 && rm -rf /var/lib/apt/lists/*

# Only the library goes into the image. The solutions stay in the course's folder, which is mounted at /course.
COPY pyproject.toml constraints.txt hatch_build.py README.md LICENSE /build/
COPY nslab /build/nslab
RUN pip install --no-cache-dir --constraint /build/constraints.txt "/build[lab]" \
 && rm -rf /build

RUN useradd --uid 1000 marker
USER marker
# These also serve a user who is given with --user, and has no entry in /etc/passwd.
ENV HOME=/tmp USER=marker
WORKDIR /course
ENTRYPOINT ["nslab"]
