# SPDX-License-Identifier: MIT
subdir('client')
subdir('kselftest')
