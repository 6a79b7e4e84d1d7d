# Beside your repository `models`:
#   pip install tfc_aot-0.2.0-cp310-abi3-manylinux_2_28_x86_64.whl
#   cp -r "$(tfc where lib)" tfc-lib
#   docker build --build-arg TRITON_IMAGE=NVIDIAS-IMAGE -t tfc-server .
ARG TRITON_IMAGE
FROM $TRITON_IMAGE
COPY tfc-lib /opt/tfc/lib
COPY models /models
CMD ["tritonserver", "--model-repository=/models", "--backend-directory=/opt/tfc/lib/triton"]
