    0  vmovups ymm0, [rdi]
    4  vmovq rax, xmm0
    9  movsxd rcx, eax
    c  sar rax, 0x20
   10  vpextrq rdx, xmm0, 0x1
   16  movsxd r8, edx
   19  sar rdx, 0x20
   1d  vmovd xmm1, [rsi+rcx*4]
   22  vpinsrd xmm1, xmm1, [rsi+rax*4], 0x1
   29  vpinsrd xmm1, xmm1, [rsi+r8*4], 0x2
   30  vpinsrd xmm1, xmm1, [rsi+rdx*4], 0x3
   37  vextracti128 xmm2, ymm0, 0x1
   3d  vmovq rax, xmm2
   42  movsxd rcx, eax
   45  sar rax, 0x20
   49  vpextrq rdx, xmm2, 0x1
   4f  movsxd r8, edx
   52  sar rdx, 0x20
   56  vmovd xmm2, [rsi+rcx*4]
   5b  vpinsrd xmm2, xmm2, [rsi+rax*4], 0x1
   62  vpinsrd xmm2, xmm2, [rsi+r8*4], 0x2
   69  vpinsrd xmm2, xmm2, [rsi+rdx*4], 0x3
   70  vinserti128 ymm1, ymm1, xmm2, 0x1
   76  vmovd xmm2, [rsi]
   7a  vpinsrd xmm2, xmm2, [rsi+0x190], 0x1
   84  vpinsrd xmm2, xmm2, [rsi+0x320], 0x2
   8e  vpinsrd xmm2, xmm2, [rsi+0x4b0], 0x3
   98  vmovd xmm3, [rsi+0x640]
   a0  vpinsrd xmm3, xmm3, [rsi+0x7d0], 0x1
   aa  vpinsrd xmm3, xmm3, [rsi+0x960], 0x2
   b4  vpinsrd xmm3, xmm3, [rsi+0xaf0], 0x3
   be  vinserti128 ymm2, ymm2, xmm3, 0x1
   c4  vpaddd ymm1, ymm1, ymm2
   c8  vmovq rax, xmm0
   cd  movsxd rcx, eax
   d0  sar rax, 0x20
   d4  vpextrq rdx, xmm0, 0x1
   da  movsxd rsi, edx
   dd  sar rdx, 0x20
   e1  vmovss [rdi+rcx*4], xmm1
   e6  vpextrd [rdi+rax*4], xmm1, 0x1
   ed  vpextrd [rdi+rsi*4], xmm1, 0x2
   f4  vextracti128 xmm2, ymm1, 0x1
   fa  vpextrd [rdi+rdx*4], xmm1, 0x3
  101  vextracti128 xmm0, ymm0, 0x1
  107  vmovq rax, xmm0
  10c  movsxd rcx, eax
  10f  sar rax, 0x20
  113  vpextrq rdx, xmm0, 0x1
  119  movsxd rsi, edx
  11c  sar rdx, 0x20
  120  vmovss [rdi+rcx*4], xmm2
  125  vpextrd [rdi+rax*4], xmm2, 0x1
  12c  vpextrd [rdi+rsi*4], xmm2, 0x2
  133  vpextrd [rdi+rdx*4], xmm2, 0x3
  13a  vzeroupper
  13d  ret
