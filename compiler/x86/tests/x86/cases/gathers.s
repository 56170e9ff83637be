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
   37  vextracti128 xmm0, ymm0, 0x1
   3d  vmovq rax, xmm0
   42  movsxd rcx, eax
   45  sar rax, 0x20
   49  vpextrq rdx, xmm0, 0x1
   4f  movsxd r8, edx
   52  sar rdx, 0x20
   56  vmovd xmm0, [rsi+rcx*4]
   5b  vpinsrd xmm0, xmm0, [rsi+rax*4], 0x1
   62  vpinsrd xmm0, xmm0, [rsi+r8*4], 0x2
   69  vpinsrd xmm0, xmm0, [rsi+rdx*4], 0x3
   70  vinserti128 ymm0, ymm1, xmm0, 0x1
   76  vmovd xmm1, [rsi]
   7a  vpinsrd xmm1, xmm1, [rsi+0x190], 0x1
   84  vpinsrd xmm1, xmm1, [rsi+0x320], 0x2
   8e  vpinsrd xmm1, xmm1, [rsi+0x4b0], 0x3
   98  vmovd xmm2, [rsi+0x640]
   a0  vpinsrd xmm2, xmm2, [rsi+0x7d0], 0x1
   aa  vpinsrd xmm2, xmm2, [rsi+0x960], 0x2
   b4  vpinsrd xmm2, xmm2, [rsi+0xaf0], 0x3
   be  vinserti128 ymm1, ymm1, xmm2, 0x1
   c4  vpaddd ymm0, ymm0, ymm1
   c8  vmovups [rdi], ymm0
   cc  vzeroupper
   cf  ret
