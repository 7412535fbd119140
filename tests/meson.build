# SPDX-License-Identifier: MIT
subdir('client')
