# Beside your repository `models`:
#   cp -r "$(tfc where lib)" tfc-lib
#   docker build --build-arg TRITON_IMAGE=NVIDIAS-IMAGE -t tfc-server .
ARG TRITON_IMAGE
FROM $TRITON_IMAGE
COPY tfc-lib /opt/tfc/lib
COPY models /models
CMD ["tritonserver", "--model-repository=/models", "--backend-directory=/opt/tfc/lib/triton"]
