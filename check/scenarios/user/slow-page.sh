#!/bin/sh
# SPDX-License-Identifier: MIT
# A context waits for a slow page while another works, and its process is killed.
# order: 50

exec sdxi-check-user slow-page
