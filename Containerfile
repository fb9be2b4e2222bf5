# The image for docs/examples/controller.yaml. From a clone: podman build -t kubyl-tui .
FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY kubyl_kube kubyl_kube
COPY kubyl_tui kubyl_tui
COPY reconciler reconciler
COPY widgets widgets
RUN python -m venv /opt/kubyl-tui && /opt/kubyl-tui/bin/pip install --constraint constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/kubyl-tui /opt/kubyl-tui
# The user has no home folder, and the log needs one.
ENV PATH=/opt/kubyl-tui/bin:$PATH HOME=/tmp
USER 65532
ENTRYPOINT ["kubyl-tui"]
CMD ["controller"]
