# SPDX-License-Identifier: MIT
install_man('sdxictl.1', 'sdxi-client.7')

# Each page, and the other calls that it describes.
foreach page, calls : {
  'sdxi_client_open': ['sdxi_client_query', 'sdxi_client_close'],
  'sdxi_client_submit': ['sdxi_client_wait', 'sdxi_client_reason'],
  'sdxi_client_fill': [],
  'sdxi_client_find_group': ['sdxi_prep_buffers', 'sdxi_prep_discovered'],
  'sdxi_client_switch': [],
  'sdxi_client_grant': ['sdxi_client_grant_eventfd', 'sdxi_client_revoke',
                        'sdxi_client_attach', 'sdxi_client_detach'],
  'sdxi_client_export': ['sdxi_client_import'],
  'sdxi_prep_memcpy': ['sdxi_prep_copy', 'sdxi_prep_repcopy',
                       'sdxi_prep_wrt_imm', 'sdxi_prep_atomic', 'sdxi_prep_nop',
                       'sdxi_prep_intr', 'sdxi_desc_set_flags',
                       'sdxi_desc_set_zero_source', 'sdxi_addr'],
  'sdxi_prep_crc': ['sdxi_prep_crc_copy', 'sdxi_desc_set_crc_blocks',
                    'sdxi_desc_set_crc_seed_addr', 'sdxi_crc_t10dif',
                    'sdxi_crc_32c', 'sdxi_crc_zlib', 'sdxi_crc_nvme',
                    'sdxi_crc_continued', 'sdxi_crc_size'],
}
  install_man(page + '.3')
  foreach call : calls
    install_symlink(call + '.3', pointing_to: page + '.3', install_tag: 'man',
                    install_dir: get_option('mandir') / 'man3')
  endforeach
endforeach
