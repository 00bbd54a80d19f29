apiVersion: v2
name: litefit
description: Rewrites .tflite models so that they run wholly and rightly on the GPU
type: application
version: 0.1.0
appVersion: "0.1.0"
